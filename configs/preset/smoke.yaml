# @package _global_
# Seconds long: it proves the wiring, and learns nothing.
preset: smoke
presets:
  smoke:
    schedule:
      checkpoint_every: 10
    evaluation:
      episodes: 1
    logging:
      every: 10
