defaults:
  - walker_medium_replay
  - _self_

name: cheetah_downhill_medium_replay
simulator: cheetah_downhill
