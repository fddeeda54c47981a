defaults:
  - walker_medium_replay
  - _self_

name: walker_nofoot_medium_replay
simulator: walker_nofoot
