env: Ant-v5
algo: softq
steps: 700000
envs: 48
buffer: {updates_per_step: 0.041666666666666664, n_step: 3}
critic: {members: 1}
learner:
  temperature: {initial: 0.05, rate: 0.001}
  policy_rate: {start: 0.0004, end: 0.0001}
sampler: {name: policy}
restart_after: {start: 300.0, end: 600.0}
