defaults:
  - walker_walk
  - _self_

domain: cartpole
task: swingup
