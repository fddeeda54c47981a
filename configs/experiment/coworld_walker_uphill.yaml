# @package _global_
defaults:
  - coworld_walker_downhill
  - override /data: walker_uphill_medium_replay
  - override /env: walker_uphill
  - _self_

experiment: coworld_walker_uphill
