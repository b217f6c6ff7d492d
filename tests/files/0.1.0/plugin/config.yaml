env: null
estimates: q
levels: null
normalise: true
source: null
components: []
format: 1
algo: tqc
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
  name: hopper
  model: robot.mjz
  extends: null
  torso: torso
  feet:
  - foot
  keyframe: ''
  pose: {}
  heading: 0.0
  joint_ranges:
    thigh_joint:
    - -30.0
    - 120.0
  armature: 0.01
  servos: false
  stiffness: null
  damping: null
  torque_limit: null
  servo_reach: 60.0
  control_hz: 40.0
  time_step: 0.003125
  integrator: implicitfast
  solver: newton
  contact_time: 0.01
  checksum: 6c5e19a2
task:
  name: run
  extends: null
  needs:
  - legged
  gait: run
  speed: 1.5
  commands: null
  route: []
  walls: []
  period: 2.1
  duty: 0.26
  feet_together: false
  terms:
    speed:
      weight: 20.0
      margin: 1.8
    footfall:
      weight: 3.0
    stride: null
    upright:
      weight: 2.0
      degrees: 35.0
    heading: null
    tall: null
    effort:
      weight: 1.0
  seconds: 0.6
  fall_tilt: 50.0
  fall_height: 0.5
  start_noise: 0.05
env_options: {}
observe:
  policy:
  - height
  - up
  - velocity
  - spin
  - heading
  - angle
  - rate
  - activation
  - contact
  - clock
  history: 1
  critic: null
randomise:
  mass: 0.0
  friction: 0.0
  strength: 0.0
  sensor_noise: 0.0
  action_delay: 0
  push_speed: 0.0
  push_seconds: 3.0
policy:
  name: squashed-gaussian
  hidden:
  - 16
  - 16
  activation: relu
  layer_norm: false
critic:
  name: quantile
  hidden:
  - 16
  - 16
  activation: relu
  layer_norm: true
  atoms: 12
learner:
  dropped: 2
  temperature:
    mode: tuned
    initial: 0.1
    final: 0.001
    anneal_steps: null
    target_entropy: -0.5
    target_share: 0.5
    rate: 0.001
sampler:
  name: policy
buffer:
  name: recent
  capacity: 400
  batch_size: 32
  updates_per_step: 0.125
  warmup: 40
  n_step: 3
  recency: 3.0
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
