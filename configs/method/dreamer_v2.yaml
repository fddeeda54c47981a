# @package _global_
# Steps are the agent's, summed over all environments.
method:
  _target_: mbrl.methods.dreamer_v2.dreamer_v2
  envs: 1 # more than one run in processes of their own
  random_steps: 2500 # of uniform actions, before the first update
  pretrain_updates: 100 # before the agent first acts
  steps_per_update: 5
  capacity: 2000000 # rows of the newest episodes that are sampled
  favour_ends: false # draw each episode's last window more often
  start_windows: null # windows of each batch whose states start imagination; by default all
  exploration: greedy # greedy (sample the actor), random or plan2explore
  explore_until: null # steps, after which it is greedy
  noise: 0.0 # on actions: a standard deviation, or the chance of a uniform choice
  plan2explore:
    members: 10
    width: 400
    layers: 4
    target: latent # what members predict of the next row: latent, memory, state or embedding
    sees_action: false
    logarithm: true # of the disagreement
    intrinsic_weight: 1.0
    task_weight: 0.0

schedule:
  agent_updates: 100000 # each updates the model, then the agent
  batch_size: 50
  window: 50

presets:
  compact:
    method:
      start_windows: 8
      plan2explore: {members: 5, width: 128, layers: 2}
    schedule:
      agent_updates: 12000
      batch_size: 16
      window: 16
  smoke:
    method:
      random_steps: 0
      pretrain_updates: 10
      plan2explore: {members: 3, width: 16, layers: 1}
    schedule:
      agent_updates: 20
      batch_size: 4
      window: 8
