defaults:
  - files
  - _self_

_target_: mbrl.benchmarks.source.open_bundled
name: walker_medium_replay
simulator: walker_walk # naming this dataset also chooses its task, unless env is given
render_episodes: null # use only the first episodes

presets:
  smoke:
    render_episodes: 2
