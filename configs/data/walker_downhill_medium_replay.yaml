defaults:
  - walker_medium_replay
  - _self_

name: walker_downhill_medium_replay
simulator: walker_downhill
