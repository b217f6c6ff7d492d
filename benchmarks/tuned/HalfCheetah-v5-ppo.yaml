env: HalfCheetah-v5
algo: ppo
policy: {activation: relu, initial_log_std: -0.7}
learner:
  policy_rate: {start: 0.001, end: 0.00025}
  critic_rate: {start: 0.001, end: 0.00025}
  trace_decay: 0.9
buffer: {length: 32}
steps: 2000000
envs: 128
restart_after: {start: 100.0, end: 300.0}
discount: 0.97
optimiser: soap
