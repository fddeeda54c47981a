_target_: mbrl.agents.lompo.LOMPO
width: 256
actor_layers: 4
critic_layers: 3
activation: elu
layer_norm: false
discount: 0.99
target_rate: 0.005
actor_average_rate: null # the policy is a moving average of the actor's weights, at this rate
penalty: log_prob # log_prob, max_var, mean, mixstd_mean, none, or a function's import path
penalty_weight: 5.0
horizon: 5
cql_weight: 0.0
cql_samples: 16
noise: 0.2 # standard deviation of the noise on imagined actions
noise_half_life: null # in agent updates
noise_floor: 0.0
uniform_rollouts: false # imagine uniform actions, not the actor's
actor_learning_rate: 3.0e-4
critic_learning_rate: 3.0e-4
adam_epsilon: 1.0e-7
clip_norm: 100.0

presets:
  compact:
    width: 128
    actor_layers: 2
    critic_layers: 2
    activation: relu
    layer_norm: true
    discount: 0.97
    target_rate: 0.01
    actor_average_rate: 0.001
    penalty_weight: 1.5
    horizon: 3
    noise: 0.5
  smoke:
    width: 32
