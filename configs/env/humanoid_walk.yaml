defaults:
  - walker_walk
  - _self_

domain: humanoid
task: walk
