env: Walker2d-v5
algo: softq
steps: 500000
envs: 48
buffer: {updates_per_step: 0.041666666666666664, n_step: 5}
critic: {members: 2}
sampler: {memory: 0.5}
restart_after: null
optimiser: adam
