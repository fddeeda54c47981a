# @package _global_
# Exploration from state, with no use of the reward. Uniform actions rarely leave the valley.
defaults:
  - override /method: dreamer_v2
  - override /world_model: dreamer_v2
  - override /agent: dreamer_v2
  - override /env: mountain_car

experiment: plan2explore_mountain_car

method:
  exploration: plan2explore
  random_steps: 500

world_model:
  members: 1
  termination_head: false # the reward is negative, so ending an episode would pay

agent:
  horizon: 15
  penalty: none

presets:
  compact:
    world_model:
      members: 1
      latent_size: 8
      recurrent_size: 64
      head_width: 64
      learning_rate: 1.5e-3
      decay_updates: null
    agent:
      width: 64
      actor_gradient: auto
      entropy_weight: 1.0e-4
      critic_learning_rate: 1.0e-3
    schedule:
      agent_updates: 1000
