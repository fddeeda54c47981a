defaults:
  - walker_medium_replay
  - _self_

name: cheetah_nopaw_medium_replay
simulator: cheetah_nopaw
