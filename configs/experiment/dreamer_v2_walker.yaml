# @package _global_
# Online, from pixels.
defaults:
  - override /method: dreamer_v2
  - override /world_model: dreamer_v2
  - override /agent: dreamer_v2
  - override /env: walker_walk

experiment: dreamer_v2_walker

env:
  image_size: 64
  pixels_only: true

world_model:
  members: 1

agent:
  horizon: 15
  penalty: none

presets:
  compact:
    world_model:
      members: 1
      learning_rate: 1.5e-3
      decay_updates: null
    agent:
      horizon: 10
      discount: 0.98
      actor_gradient: auto
      entropy_weight: 0.01
      actor_learning_rate: 5.0e-4
      critic_learning_rate: 1.0e-3
      actor_average_rate: 0.005
