defaults:
  - gym
  - _self_

id: MountainCarContinuous-v0
action_repeat: 2
max_steps: 100
