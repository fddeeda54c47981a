_target_: mbrl.agents.sac.SAC
width: 128
layers: 2
critic_layer_norm: true
learning_rate: 1.0e-3
discount: 0.98
target_rate: 0.01
initial_temperature: 0.1
entropy_per_action: -1.0 # the target, in nats; uniform actions have 0.69
