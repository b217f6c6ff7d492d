env: null
estimates: q
levels: null
normalise: true
source: null
components: []
format: 1
algo: td3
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
  name: u-maze
  extends: null
  needs:
  - legged
  - steerable
  gait: null
  speed: 0.6
  commands: null
  route:
  - - 12.0
    - 0.0
  - - 12.0
    - 8.0
  - - 0.0
    - 8.0
  walls:
  - - -4.0
    - -4.0
    - 16.0
    - -4.0
  - - 16.0
    - -4.0
    - 16.0
    - 12.0
  - - 16.0
    - 12.0
    - -4.0
    - 12.0
  - - -4.0
    - 12.0
    - -4.0
    - -4.0
  - - -4.0
    - 4.0
    - 8.0
    - 4.0
  period: 3.0
  duty: 0.6
  feet_together: false
  terms:
    speed:
      weight: 6.0
      margin: 0.8
    upright:
      weight: 1.0
      degrees: 35.0
    effort:
      weight: 1.0
    roam: null
    turn:
      weight: 2.0
      margin: 0.5
    goal:
      weight: 3.0
      width: 2.0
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
  name: deterministic
  hidden:
  - 16
  - 16
  activation: relu
  layer_norm: false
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
  critic_rate:
    start: 0.001
    end: 0.0002
    share: 1.0
    steps: null
    shape: linear
  policy_rate:
    start: 0.0005
    end: 0.0001
    share: 1.0
    steps: null
    shape: linear
  target_rate: 0.04
  policy_period: 2
  target_noise: 0.2
  target_noise_clip: 0.5
sampler:
  name: gaussian
  sigma: 0.2
  random_steps: 5000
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
