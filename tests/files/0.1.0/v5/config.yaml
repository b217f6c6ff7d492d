robot: null
task: null
env: Hopper-v5
estimates: q
levels: null
normalise: true
source: null
components: []
format: 1
algo: softq
init: null
compose_with: null
seed: 7
steps: 160
target: null
least_steps: 0
horizon: 160
envs: 4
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
  members: 1
  scale: 10.0
learner:
  temperature:
    mode: tuned
    initial: 0.3
    final: 0.001
    anneal_steps: null
    target_entropy: 0.0
    target_share: 0.5
    rate: 0.003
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
  name: drifting
  memory: 0.85
buffer:
  name: recent
  capacity: 400
  batch_size: 32
  updates_per_step: 0.125
  warmup: 40
  n_step: 8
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
restart_after:
  start: 300.0
  end: 600.0
  share: 1.0
  steps: null
  shape: linear
fall_outside: {}
eval:
  every: 80
  episodes: 2
  deterministic: true
  keep: best
