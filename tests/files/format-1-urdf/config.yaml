env: null
estimates: q
levels: null
normalise: true
source: null
components: []
format: 1
algo: softq
init: null
compose_with: null
seed: 0
steps: 32
target: null
least_steps: 0
horizon: 32
envs: 2
restart_after: null
discount: 0.95
optimiser: adam
log_every: 1
checkpoint_seconds: 50.0
threads: 1
device: cpu
precision: bfloat16
robot:
  name: dog
  model: robot.mjz
  extends: null
  torso: trunk
  feet:
  - fl_shin
  - fr_shin
  - rl_shin
  - rr_shin
  keyframe: ''
  pose: {}
  heading: 0.0
  joint_ranges: {}
  armature: null
  servos: true
  stiffness: null
  damping: null
  torque_limit: null
  servo_reach: 60.0
  control_hz: 50.0
  time_step: 0.002
  integrator: implicitfast
  solver: newton
  contact_time: null
  checksum: '920517e3'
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
  period: 3.0
  duty: 0.68
  feet_together: false
  terms:
    speed:
      weight: 3.0
      margin: 0.4
    footfall:
      weight: 3.0
    grounded:
      weight: 2.0
    stride:
      weight: 3.0
      margin: 0.4
    clearance:
      weight: 1.0
      height: 0.15
    upright:
      weight: 2.0
      degrees: 35.0
    heading:
      weight: 1.0
      degrees: 90.0
    tall:
      weight: 1.0
      width: 0.1
    effort:
      weight: 1.0
  seconds: 0.2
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
  - 4
  activation: relu
  layer_norm: false
  noise_gain: 4.0
  candidates: 8
critic:
  name: network
  hidden:
  - 4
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
  policy_period: 2
  value_samples: 4
  proposal_particles: 4
  uniform_proposal_steps: 0
  particles: 4
  bandwidth: squared-median
  policy_states: 64
sampler:
  name: policy
buffer:
  name: recent
  capacity: 1000000
  batch_size: 128
  updates_per_step: 0.125
  warmup: 16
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
  every: 3
  episodes: 1
  deterministic: true
  keep: best
