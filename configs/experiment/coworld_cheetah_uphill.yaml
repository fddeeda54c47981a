# @package _global_
defaults:
  - coworld_walker_downhill
  - override /data: cheetah_uphill_medium_replay
  - override /env: cheetah_uphill
  - _self_

experiment: coworld_cheetah_uphill

method:
  source:
    tasks: [cheetah_run]
