defaults:
  - walker_medium_replay
  - _self_

name: walker_uphill_medium_replay
simulator: walker_uphill
