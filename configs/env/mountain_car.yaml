defaults:
  - gym
  - _self_

id: MountainCarContinuous-v0
action_repeat: 4
max_steps: 100
