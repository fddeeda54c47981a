# @package _global_
defaults:
  - coworld_walker_downhill
  - override /data: walker_nofoot_medium_replay
  - override /env: walker_nofoot
  - _self_

experiment: coworld_walker_nofoot
