# Your own logs. Every other choice of `data` has these settings too.
_target_: mbrl.benchmarks.source.open_files
path: null # a file, a folder or a list of them, in any supported format

pixels: true # false: learn from state vectors alone
proprio: [] # state vectors that the model sees beside the image, or all
image_size: null # resize or render to this side; by default the files' own size, else 64

validation: 0.0 # the share of episodes held out from all learning
split_seed: 0 # apart from the run's seed, so that runs which share a model share the split

keys: # your names for these, where they are not the usual ones
  image: null
  state: null
  action: null
  reward: null
  is_first: null
  is_last: null
  is_terminal: null
  physics: null
convention: null # a row's action and reward led_to its observation, or were taken_at it
action_shift: 0 # move each action a row later (1) or earlier (-1)
time_limit: null # an episode ends after this many steps, and is not terminal there
discrete: null # whether actions are choices; by default the files show it
action_bounds: null # [low, high] of the logged actions; each a number or a list
