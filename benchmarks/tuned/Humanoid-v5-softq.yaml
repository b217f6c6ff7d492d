env: Humanoid-v5
algo: softq
steps: 400000
envs: 32
buffer: {updates_per_step: 0.0625, n_step: 3}
critic: {members: 1, scale: 10.0}
learner:
  temperature: {initial: 0.1, target_entropy: -0.2}
  policy_rate: {start: 0.001, end: 0.0002}
sampler: {name: policy}
discount: 0.99
