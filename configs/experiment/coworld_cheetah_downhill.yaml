# @package _global_
defaults:
  - coworld_walker_downhill
  - override /data: cheetah_downhill_medium_replay
  - override /env: cheetah_downhill
  - _self_

experiment: coworld_cheetah_downhill

method:
  source:
    tasks: [cheetah_run]
