# @package _global_
method:
  _target_: mbrl.methods.lompo.lompo
  favour_ends: false # draw each episode's last window more often
  updates_per_round: 200 # agent updates between rollouts
  real_batch: 256
  imagined_batch: 256
  rollout_windows: null # windows whose states start a rollout; by default schedule.batch_size
  refresh_rollouts: true # false: learn from the prefill alone
  prefill: 50000 # imagined transitions made before the first update
  imagined_capacity: null # by default the larger of the dataset and the prefill
  save_latent_buffer: true
  latent_buffer: null # a saved buffer to load instead of encoding; needs init_from

schedule:
  model_updates: 25000
  agent_updates: 150000
  batch_size: 64
  window: 50

presets:
  compact:
    method:
      real_batch: 256
      imagined_batch: 128
      rollout_windows: 192
    schedule:
      model_updates: 16000
      agent_updates: 24000
      batch_size: 24
      window: 16
  smoke:
    method:
      updates_per_round: 10
      real_batch: 16
      imagined_batch: 16
      prefill: 200
    schedule:
      model_updates: 20
      agent_updates: 20
      batch_size: 4
      window: 8
