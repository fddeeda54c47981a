defaults:
  - walker_medium_replay
  - _self_

name: cheetah_medium
simulator: cheetah_run
