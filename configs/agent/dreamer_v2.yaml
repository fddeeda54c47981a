_target_: mbrl.agents.dreamer_v2.DreamerAgent
width: 400
actor_layers: 4
critic_layers: 4
activation: elu
layer_norm: false
horizon: 5 # imagined steps
discount: 0.99
return_lambda: 0.95
target_every: 100 # updates between copies of the critic
# dynamics, reinforce, or the share of dynamics in a mix, as a number or a schedule.
actor_gradient: auto # reinforce for discrete actions, else dynamics
entropy_weight: 1.0e-4 # or a schedule, such as linear(3e-3, 3e-4, 1e5)
act_with: mode # or the mean of the truncated normal; a discrete action is always the likeliest
actor_average_rate: null # the policy is a moving average of the actor's weights, at this rate
penalty: meandis # meandis, log_prob_ens, mixstd_mean, none, or a function's import path
penalty_weight: 10.0 # or auto
penalty_target: 1.5 # the mean weighted penalty that auto steers towards
actor_learning_rate: 8.0e-5
critic_learning_rate: 8.0e-5
penalty_learning_rate: 3.0e-4
weight_decay: 1.0e-6 # the share taken off each weight per update, whatever the rate
adam_epsilon: 1.0e-5
clip_norm: 100.0

presets:
  compact:
    width: 128
    actor_layers: 2
    critic_layers: 2
    activation: silu
    layer_norm: true
    discount: 0.97
    target_every: 20
    actor_gradient: reinforce
    entropy_weight: 0.3
    act_with: mean
    actor_average_rate: 0.002
    penalty_weight: 3.0
    actor_learning_rate: 1.0e-3
    critic_learning_rate: 2.0e-3
  smoke:
    width: 32
    actor_layers: 2
    critic_layers: 2
