_target_: mbrl.world_models.dreamer_v2.DreamerV2
encoder: conv # conv (published) or patch (light)
decoder: conv # conv (published) or dense (light)
resolution: null # average frames down to 32 or 64 px first
depth: 48 # channel counts are multiples of this
conv_activation: elu
latent: categorical # or gaussian
latent_size: 32 # variables
classes: 32 # of each categorical variable
recurrent_size: 200
members: 7
head_width: 400 # of the heads, and of the encoder and decoder of vectors
head_layers: 4
activation: elu # of dense layers
layer_norm: false # in dense layers; the GRU always has it
termination_head: auto # the discount head; on if the data has terminals
standardise_vectors: false # by the running mean and variance of the training data
squash_rewards: false # learn from tanh of the reward
train_all_members: false # false: one random member per time step
kl_weight: 1.0 # this and the next two take a schedule, such as linear(0.1, 1, 5000)
kl_balance: 0.8 # the priors' share of the KL's gradient
free_nats: 1.0 # a floor on the batch's mean KL
reward_weight: 1.0
vector_weight: 1.0
terminal_weight: 1.0
learning_rate: 3.0e-4
warmup_updates: 0
decay_updates: null # a half cosine to zero over this many updates
weight_decay: 1.0e-6 # the share taken off each weight per update, whatever the rate
adam_epsilon: 1.0e-5
clip_norm: 100.0

presets:
  compact:
    encoder: patch
    decoder: dense
    resolution: 32
    depth: 32
    conv_activation: relu
    latent: gaussian
    recurrent_size: 160
    members: 5
    head_width: 128
    head_layers: 2
    activation: silu
    layer_norm: true
    standardise_vectors: true
    train_all_members: true
    reward_weight: 35.0
    vector_weight: 35.0
    terminal_weight: 35.0
    learning_rate: 3.0e-3
    warmup_updates: 100
    decay_updates: ${schedule.model_updates}
  smoke:
    depth: 4
    latent_size: 4
    classes: 4
    recurrent_size: 32
    members: 3
    head_width: 32
    head_layers: 2
