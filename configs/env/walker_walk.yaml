_target_: mbrl.envs.dmc.DMControl
domain: walker
task: walk
action_repeat: 2
camera: 0
image_size: null # the dataset's; with no dataset, nothing is rendered
pixels_only: false # hide the state vectors from a method that learns online
