defaults:
  - walker_walk
  - _self_

domain: cheetah
task: run_torso_length_4 # the last number is from 1 to 10
