# @package _global_
# No humanoid data is bundled, so this downloads V-D4RL's.
defaults:
  - override /method: offline_dv2
  - override /world_model: dreamer_v2
  - override /agent: dreamer_v2
  - override /env: humanoid_walk
  - override /data: vd4rl

experiment: offline_dv2_humanoid

data:
  task: humanoid_walk
  quality: medium_replay
