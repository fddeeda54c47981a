# @package _global_
method:
  _target_: mbrl.methods.calibrated.calibrated
  clone_updates: 3000 # few, because its inputs are not augmented
  guard_updates: 16000
  behaviour_batch: 128 # of both
  favour: 2.0 # how much more often cloning draws the better episodes; 0 draws all alike
  updates_per_round: 200 # agent updates between rollouts
  real_batch: 64
  imagined_batch: 192
  rollout_windows: 32 # windows whose states start a rollout
  prefill: 50000 # imagined transitions made before the first update

schedule:
  model_updates: 25000
  agent_updates: 10000
  batch_size: 64
  window: 50

presets:
  compact:
    schedule:
      model_updates: 16000
      batch_size: 24
      window: 16
  smoke:
    method:
      clone_updates: 8
      guard_updates: 10
      updates_per_round: 10
      real_batch: 16
      imagined_batch: 16
      rollout_windows: 4
      prefill: 200
      behaviour_batch: 8
    schedule:
      model_updates: 20
      agent_updates: 20
      batch_size: 4
      window: 8
