# @package _global_
# V-D4RL's random data from several bodies. env.task chooses the body to score in.
defaults:
  - offline_dv2_walker
  - override /data: vd4rl
  - override /env: cheetah_run_torso_length
  - _self_

experiment: offline_dv2_cheetah_multitask

data:
  task: cheetah_run
  quality: random
  folder: multitask/cheetah_run_random/64px
