defaults:
  - walker_medium_replay
  - _self_

name: walker_medium
