defaults:
  - walker_medium_replay
  - _self_

name: cheetah_random
simulator: cheetah_run
