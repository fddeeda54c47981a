# @package _global_
method:
  _target_: mbrl.methods.sac.sac
  random_steps: 10000 # of uniform actions, before the first update
  capacity: 1000000

schedule:
  agent_updates: 50000 # each follows one environment step
  batch_size: 256

presets:
  smoke:
    method:
      random_steps: 490
    schedule:
      agent_updates: 20
