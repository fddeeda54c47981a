defaults:
  - walker_walk
  - _self_

domain: cheetah
task: downhill
