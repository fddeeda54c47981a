_target_: mbrl.envs.gym.GymEnv
id: ??? # a Gymnasium id, or package.module:Class
action_repeat: 1
max_steps: null # a time limit, beside the environment's own
image_size: null # the dataset's; with no dataset, nothing is rendered
pixels_only: false # hide the state vectors from a method that learns online
options: {} # for the constructor, as in +env.options.g=9.81
