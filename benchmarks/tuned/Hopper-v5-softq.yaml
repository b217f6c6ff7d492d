env: Hopper-v5
algo: softq
sampler: {memory: 0.85}
buffer: {n_step: 8}
steps: 400000
restart_after: {start: 300.0, end: 600.0}
discount: 0.99
optimiser: adam
