robot: null
task: null
env: CartPole-v1
estimates: q
levels: null
normalise: true
source: null
components: []
format: 1
algo: dqn
init: null
compose_with: null
seed: 7
steps: 160
target: null
least_steps: 0
horizon: 160
envs: 4
restart_after: null
discount: 0.99
optimiser: adam
log_every: 40
checkpoint_seconds: 50.0
threads: 1
device: cpu
precision: bfloat16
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
  name: greedy
critic:
  name: network
  hidden:
  - 16
  - 16
  activation: relu
  layer_norm: true
  members: 1
  scale: 1.0
learner:
  rate:
    start: 0.001
    end: 0.0002
    share: 1.0
    steps: null
    shape: linear
  target_period: 50
  double: true
sampler:
  name: epsilon-greedy
  epsilon:
    start: 1.0
    end: 0.02
    share: 0.3
    steps: null
    shape: linear
buffer:
  name: prioritized
  capacity: 400
  batch_size: 32
  updates_per_step: 0.125
  warmup: 40
  n_step: 3
  exponent: 0.6
  correction:
    start: 0.4
    end: 1.0
    share: 1.0
    steps: null
    shape: linear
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
