env: null
estimates: state-value
levels: null
normalise: true
source: null
components: []
format: 1
algo: ppo
init: null
compose_with: null
seed: 7
steps: 160
target: null
least_steps: 0
horizon: 160
envs: 4
restart_after: null
discount: 0.95
optimiser: adam
log_every: 40
checkpoint_seconds: 50.0
threads: 1
device: cpu
precision: bfloat16
robot:
  name: ant
  model: robot.mjz
  extends: null
  torso: torso
  feet:
  - body4
  - body7
  - body10
  - body13
  keyframe: ''
  pose: {}
  heading: 0.0
  joint_ranges: {}
  armature: null
  servos: true
  stiffness: 350.0
  damping: 20.0
  torque_limit: 150.0
  servo_reach: 40.0
  control_hz: 40.0
  time_step: 0.00625
  integrator: implicitfast
  solver: newton
  contact_time: null
  checksum: 22a7dbbc
task:
  name: track
  extends: null
  needs:
  - legged
  gait: track
  speed: 0.4
  commands:
    forward:
    - -0.3
    - 0.6
    sideways:
    - -0.2
    - 0.2
    turn:
    - -0.15
    - 0.15
    seconds: 5.0
  route: []
  walls: []
  period: 3.0
  duty: 0.68
  feet_together: false
  terms:
    speed:
      weight: 8.0
      margin: 0.4
    footfall:
      weight: 4.0
    grounded:
      weight: 2.0
    stride:
      weight: 1.0
      margin: 0.4
    clearance:
      weight: 2.0
      height: 0.15
    upright:
      weight: 2.0
      degrees: 35.0
    heading: null
    tall:
      weight: 1.0
      width: 0.1
    effort:
      weight: 1.0
    turn:
      weight: 3.0
      margin: 0.3
  seconds: 0.6
  fall_tilt: 50.0
  fall_height: 0.5
  start_noise: 0.05
env_options: {}
observe:
  policy:
  - up
  - spin
  - heading
  - angle
  - rate
  - clock
  - action
  history: 2
  critic: null
randomise:
  mass: 0.2
  friction: 0.2
  strength: 0.2
  sensor_noise: 1.0
  action_delay: 1
  push_speed: 0.3
  push_seconds: 0.5
policy:
  name: gaussian
  hidden:
  - 16
  - 16
  activation: tanh
  layer_norm: false
  initial_log_std: -1.0
critic:
  name: network
  hidden:
  - 16
  - 16
  activation: relu
  layer_norm: false
  members: 1
  scale: 10.0
learner:
  policy_rate:
    start: 0.0005
    end: 5.0e-05
    share: 1.0
    steps: null
    shape: linear
  critic_rate:
    start: 0.001
    end: 0.0001
    share: 1.0
    steps: null
    shape: linear
  clip: 0.2
  trace_decay: 0.95
  epochs: 5
  minibatch_size: 512
  entropy_weight: 0.0
  max_gradient_norm: 1.0
sampler:
  name: policy
buffer:
  name: rollout
  length: 10
transfer:
  carry:
  - policy
  - critic
  - normaliser
  - temperature
  experience: 50000
  critic_warmup: 0
  distil_steps: 10000
  frozen: {}
fall_outside: {}
eval:
  every: 80
  episodes: 2
  deterministic: true
  keep: best
