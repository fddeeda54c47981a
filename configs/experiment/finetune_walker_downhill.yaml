# @package _global_
# CoWorld's baseline: the source agent itself, trained further on the target's data.
defaults:
  - coworld_walker_downhill
  - override /method: finetune
  - _self_

experiment: finetune_walker_downhill

presets:
  compact:
    world_model:
      learning_rate: 1.5e-3
      decay_updates: ${schedule.agent_updates}
