# @package _global_
# No simulator: the run trains, and has no score.
env: null
