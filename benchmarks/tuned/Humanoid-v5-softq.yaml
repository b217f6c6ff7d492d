env: Humanoid-v5
algo: softq
sampler: {name: policy}
steps: 400000
discount: 0.99
