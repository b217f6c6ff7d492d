env: null
estimates: q
levels: null
normalise: true
source: null
format: 1
algo: softq
init: null
seed: 0
steps: 64
horizon: 64
envs: 4
discount: 0.97
log_every: 32
checkpoint_seconds: 50.0
threads: 1
device: cpu
precision: float32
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
  name: walk
  extends: null
  needs:
  - legged
  gait: walk
  speed: 0.4
  commands: null
  route: []
  walls: []
  period: 2.0
  duty: 0.6
  feet_together: false
  terms:
    speed:
      weight: 3.0
      margin: 0.4
    footfall:
      weight: 3.0
    grounded: null
    stride:
      weight: 3.0
      margin: 0.4
    clearance:
      weight: 1.0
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
  seconds: 0.5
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
  name: svgd
  hidden:
  - 8
  activation: relu
  layer_norm: false
  noise_gain: 4.0
  candidates: 8
critic:
  name: network
  hidden:
  - 8
  activation: relu
  layer_norm: true
  members: 2
  scale: 1.0
learner:
  temperature:
    mode: tuned
    initial: 0.03
    final: 0.001
    anneal_steps: null
    target_entropy: -0.5
    target_share: 0.5
    rate: 0.001
  critic_rate:
    start: 0.001
    end: 0.0002
    share: 1.0
    steps: null
    shape: linear
  policy_rate:
    start: 0.001
    end: 0.0002
    share: 1.0
    steps: null
    shape: linear
  target_rate: 0.02
  target_period: 1
  value_samples: 4
  proposal_particles: 4
  uniform_proposal_steps: 0
  particles: 4
  bandwidth: squared-median
  policy_states: 64
  policy_period: 2
sampler:
  name: policy
buffer:
  name: recent
  capacity: 500
  batch_size: 8
  updates_per_step: 0.125
  warmup: 16
  n_step: 3
  recency: 3.0
eval:
  every: 32
  episodes: 1
  deterministic: true
  keep: best
