defaults:
  - walker_walk
  - _self_

task: walk_len_4 # the last number is from 1 to 10
