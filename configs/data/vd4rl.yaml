# Downloaded from Hugging Face on first use.
defaults:
  - files
  - _self_

_target_: mbrl.benchmarks.source.open_vd4rl
task: walker_walk # walker_walk, cheetah_run or humanoid_walk
quality: medium_replay # random, medium_replay, medium, medium_expert or expert
resolution: 64 # 64 or 84
folder: null # another folder of the repository, such as multitask/walker_walk_random/64px
simulator: ${.task}
