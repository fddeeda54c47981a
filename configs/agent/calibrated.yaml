_target_: mbrl.agents.calibrated.Calibrated
reach: 0.5 # how far the actor may stray from the clone, in the clone's standard deviations
telling_share: 0.2 # if the clone explains less, the reach grows in proportion; 0: never
width: 128
layers: 2
discount: 0.97
target_rate: 0.01
average_rate: 0.002 # the policy is a moving average of the actor's weights, at this rate
horizon: 15
noise: 0.5 # standard deviation of the noise on imagined actions
learning_rate: 5.0e-4

clone_width: 256 # this and the next are the guard's too
clone_learning_rate: 2.0e-3
clone_decay_updates: ${method.clone_updates}

guard_reach: 1.0 # from a clone that reads frames, if it explains half the variance; null: no guard
guard_decay_updates: ${method.guard_updates}
frames: 3 # this and the rest are the guard's, and are as in stacks.yaml
channels: 32
strides: [3, 2, 1]
feature_size: 50
shift: 3

presets:
  smoke:
    width: 32
    horizon: 3
    clone_width: 32
    channels: 4
    strides: [3, 3]
    feature_size: 8
