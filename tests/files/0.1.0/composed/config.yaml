env: null
critic: null
estimates: q
levels: null
normalise: true
source: null
components:
- policy:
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
  estimates: q
  levels: null
  normalise: true
  source: null
  components: []
- policy:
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
  estimates: q
  levels: null
  normalise: true
  source: null
  components: []
format: 1
algo: compose
sampler: null
buffer: null
init: ../x
compose_with: ../y
seed: 7
steps: 100000
target: null
least_steps: 0
horizon: 100000
envs: 1
restart_after: null
discount: 0.99
optimiser: adam
log_every: 1000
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
  name: along-both
  extends: null
  needs:
  - legged
  - steerable
  gait: null
  speed: 0.4
  commands: null
  route: []
  walls: []
  period: 3.0
  duty: 0.68
  feet_together: false
  terms:
    along_x:
      weight: 3.0
      margin: 0.5
    along_y:
      weight: 3.0
      margin: 0.5
    footfall:
      weight: 2.0
    upright:
      weight: 1.0
      degrees: 35.0
    heading:
      weight: 2.0
      degrees: 90.0
    effort:
      weight: 0.5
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
  name: svgd
  hidden:
  - 16
  - 16
  activation: relu
  layer_norm: false
  noise_gain: 4.0
  candidates: 8
learner:
  temperature: null
  sweeps: 2
  policy_rate:
    start: 0.001
    end: 0.0001
    share: 1.0
    steps: null
    shape: linear
  particles: 4
  policy_states: 128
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
  every: 4000
  episodes: 2
  deterministic: true
  keep: best
