# @package _global_
# Small enough to learn on two CPU cores. Each part's file holds its own sizes.
preset: compact
presets:
  compact:
    schedule:
      checkpoint_every: 4000
    evaluation:
      every: 4000
    logging:
      video_every: 4000
