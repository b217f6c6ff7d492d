env: Walker2d-v5
algo: softq
critic: {members: 2}
sampler: {memory: 0.5}
buffer: {updates_per_step: 0.041666666666666664, n_step: 5}
steps: 500000
envs: 48
restart_after: null
optimiser: adam
