_target_: mbrl.benchmarks.source.open_dataset
name: walker_medium_replay
path: null # your own file, folder or list of them, used instead
proprio: [] # keys of state vectors that the model sees beside the image
image_size: null # 64 or 128; by default 64, or the size in your files
render_episodes: null # use only the bundled set's first episodes

presets:
  smoke:
    render_episodes: 2
