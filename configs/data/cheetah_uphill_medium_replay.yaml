defaults:
  - walker_medium_replay
  - _self_

name: cheetah_uphill_medium_replay
simulator: cheetah_uphill
