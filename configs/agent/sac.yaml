_target_: mbrl.agents.sac.SAC
width: 128
layers: 2
critic_layer_norm: true
learning_rate: 5.0e-4
discount: 0.98
target_rate: 0.005
initial_temperature: 0.1
