# @package _global_
# V-D4RL's random data from several bodies. env.task chooses the body to score in.
defaults:
  - offline_dv2_walker
  - override /data: vd4rl
  - override /env: walker_walk_len
  - _self_

experiment: offline_dv2_walker_multitask

data:
  task: walker_walk
  quality: random
  folder: multitask/walker_walk_random/64px
