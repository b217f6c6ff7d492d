# The settings that the peers' authors publish for each task, in RL Baselines3 Zoo (MIT), commit
# 00128b5, where they are given for the v3 ids. A task that is not listed takes the library's defaults.
sb3-ppo:
  Hopper-v5:
    {batch_size: 32, n_steps: 512, gamma: 0.999, learning_rate: 9.80828e-5, ent_coef: 0.00229519, clip_range: 0.2,
     n_epochs: 5, gae_lambda: 0.99, max_grad_norm: 0.7, vf_coef: 0.835671,
     policy_kwargs: &wide {log_std_init: -2, ortho_init: false, activation_fn: ReLU, net_arch: [256, 256]}}
  Walker2d-v5:
    {batch_size: 32, n_steps: 512, gamma: 0.99, learning_rate: 5.05041e-5, ent_coef: 0.000585045, clip_range: 0.1,
     n_epochs: 20, gae_lambda: 0.95, max_grad_norm: 1, vf_coef: 0.871923}
  HalfCheetah-v5:
    {batch_size: 64, n_steps: 512, gamma: 0.98, learning_rate: 2.0633e-5, ent_coef: 0.000401762, clip_range: 0.1,
     n_epochs: 20, gae_lambda: 0.92, max_grad_norm: 0.8, vf_coef: 0.58096, policy_kwargs: *wide}
  Humanoid-v5:
    {batch_size: 256, n_steps: 512, gamma: 0.95, learning_rate: 3.56987e-5, ent_coef: 0.00238306, clip_range: 0.3,
     n_epochs: 5, gae_lambda: 0.9, max_grad_norm: 2, vf_coef: 0.431892, policy_kwargs: *wide}
  Swimmer-v5: {gamma: 0.9999}
  InvertedDoublePendulum-v5:
    {batch_size: 512, n_steps: 128, gamma: 0.98, learning_rate: 0.000155454, ent_coef: 1.05057e-6, clip_range: 0.4,
     n_epochs: 10, gae_lambda: 0.8, max_grad_norm: 0.5, vf_coef: 0.695929}
sbx-sac:
  Hopper-v5: &patient {learning_starts: 10000}
  Walker2d-v5: *patient
  HalfCheetah-v5: *patient
  Ant-v5: *patient
  Humanoid-v5: *patient
  Swimmer-v5: {<<: *patient, gamma: 0.9999}
