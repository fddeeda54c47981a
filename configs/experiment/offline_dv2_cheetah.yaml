# @package _global_
defaults:
  - override /method: offline_dv2
  - override /world_model: dreamer_v2
  - override /agent: dreamer_v2
  - override /env: cheetah_run
  - override /data: cheetah_medium_replay

experiment: offline_dv2_cheetah
