defaults:
  - walker_medium_replay
  - _self_

name: cheetah_expert
simulator: cheetah_run
