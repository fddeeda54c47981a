# @package _global_
defaults:
  - dreamer_v2_walker
  - override /env: cartpole_swingup
  - _self_

experiment: dreamer_v2_cartpole

presets:
  compact:
    env:
      action_repeat: 8 # as in PlaNet and DrQ: at 2, a step barely moves a pole at 32 px
    method:
      steps_per_update: 3
    schedule:
      agent_updates: 10000
    world_model:
      latent_size: 16
      recurrent_size: 128
      kl_weight: 0.5
      reward_weight: 5.0
    agent:
      discount: 0.97
      entropy_weight: 0.1
