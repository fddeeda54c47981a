# @package _global_
defaults:
  - coworld_walker_downhill
  - override /data: cheetah_nopaw_medium_replay
  - override /env: cheetah_nopaw
  - _self_

experiment: coworld_cheetah_nopaw

method:
  source:
    tasks: [cheetah_run]
