env: HalfCheetah-v5
algo: softq
steps: 2000000
envs: 128
buffer: {updates_per_step: 0.015625, warmup: 10000, n_step: 2}
critic:
  hidden: [128, 128]
learner:
  temperature: {target_entropy: -0.7}
  extra_entropy: null
  policy_rate: {start: 0.001, end: 0.0002}
  target_rate: 0.02
sampler: {memory: 0.3}
restart_after: {start: 200.0, end: 300.0}
fall_outside:
  '1': [-0.6, 0.5]
discount: 0.97
