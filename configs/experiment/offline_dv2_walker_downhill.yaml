# @package _global_
defaults:
  - offline_dv2_walker
  - override /data: walker_downhill_medium_replay
  - override /env: walker_downhill
  - _self_

experiment: offline_dv2_walker_downhill
