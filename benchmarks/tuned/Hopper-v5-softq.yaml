env: Hopper-v5
algo: softq
steps: 400000
envs: 64
buffer: {updates_per_step: 0.03125, n_step: 8}
learner:
  temperature: {target_entropy: 0.0}
  extra_entropy: null
sampler: {memory: 0.85}
restart_after: {start: 300.0, end: 600.0}
discount: 0.99
optimiser: adam
