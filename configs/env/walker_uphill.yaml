defaults:
  - walker_walk
  - _self_

task: uphill
