env: null
estimates: q
levels: null
normalise: true
source: null
components: []
format: 1
algo: softq
init: ../softq
compose_with: null
seed: 7
steps: 160
target: null
least_steps: 0
horizon: 160
envs: 4
restart_after: null
discount: 0.97
optimiser: soap
log_every: 40
checkpoint_seconds: 50.0
threads: 1
device: cpu
precision: bfloat16
robot:
  name: walker
  model: robot.mjz
  extends: null
  torso: torso
  feet:
  - foot
  - foot_left
  keyframe: ''
  pose:
    thigh_joint: 12.0
    leg_joint: -24.0
    foot_joint: 12.0
    thigh_left_joint: 12.0
    leg_left_joint: -24.0
    foot_left_joint: 12.0
  heading: 0.0
  joint_ranges:
    thigh_joint:
    - -30.0
    - 120.0
    thigh_left_joint:
    - -30.0
    - 120.0
  armature: null
  servos: true
  stiffness: 150.0
  damping: 4.0
  torque_limit: null
  servo_reach: 70.0
  control_hz: 40.0
  time_step: 0.003125
  integrator: implicitfast
  solver: newton
  contact_time: 0.01
  checksum: a4a9bade
task:
  name: jump
  extends: null
  needs:
  - legged
  gait: jump
  speed: 0.0
  commands: null
  route: []
  walls: []
  period: 2.6
  duty: 0.42
  feet_together: true
  terms:
    apex:
      weight: 14.0
      rise: 0.35
      on_beat: true
    bounce:
      weight: 10.0
    footfall:
      weight: 2.0
    together:
      weight: 7.0
      margin: 0.35
    upright:
      weight: 3.0
      degrees: 35.0
    heading: null
    speed:
      weight: 4.0
      margin: 0.7
    effort:
      weight: 0.5
  seconds: 0.6
  fall_tilt: 40.0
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
  - 16
  - 16
  activation: relu
  layer_norm: false
  noise_gain: 4.0
  candidates: 8
critic:
  name: network
  hidden:
  - 16
  - 16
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
  value_samples: 2
  proposal_particles: 2
  uniform_proposal_steps: 0
  particles: 4
  bandwidth: squared-median
  policy_states: 64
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
  critic_warmup: 60
  distil_steps: 10000
  frozen: {}
fall_outside: {}
eval:
  every: 80
  episodes: 2
  deterministic: true
  keep: best
