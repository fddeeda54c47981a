_target_: mbrl.world_models.rssm_ensemble.RSSMEnsemble
encoder: conv # conv (published) or patch (light)
decoder: conv # conv (published) or dense (light)
resolution: null # average frames down to 32 or 64 px first
depth: 32 # channel counts are multiples of this
latent_size: 64
recurrent_size: 256
members: 7
head_width: 256
activation: elu # of dense layers; convolutions use ReLU
layer_norm: false
termination_head: auto # on if the data has terminals
squash_rewards: false # learn from tanh of the reward
train_all_members: false # false: one random member per time step
kl_weight: 1.0
kl_balance: null # the priors' share of the KL's gradient; null: the plain KL
reward_weight: 1.0
terminal_weight: 10.0
learning_rate: 6.0e-4
warmup_updates: 0
decay_updates: null # a half cosine to zero over this many updates
adam_epsilon: 1.0e-7
clip_norm: 100.0

presets:
  compact:
    encoder: patch
    decoder: dense
    resolution: 32
    latent_size: 32
    recurrent_size: 160
    members: 5
    head_width: 128
    activation: silu
    layer_norm: true
    train_all_members: true
    kl_balance: 0.8
    reward_weight: 35.0
    learning_rate: 3.0e-3
    warmup_updates: 100
    decay_updates: ${schedule.model_updates}
  smoke:
    depth: 4
    latent_size: 8
    recurrent_size: 32
    members: 3
    head_width: 32
