# @package _global_
# paper on CUDA, else compact.
defaults:
  - paper
  - compact
  - _self_
preset: auto
