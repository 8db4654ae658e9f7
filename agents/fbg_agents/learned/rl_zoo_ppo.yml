# The "ranked" recipe of recipes.toml, for RL Baselines3 Zoo:
#
#   python -m rl_zoo3.train --algo ppo --env FeedbackGraph-HiddenRanked-v0 \
#       --gym-packages fbg_gym --conf-file rl_zoo_ppo.yml
#
# The Zoo trains on one id. The recipe "mixture" has the same settings, with more envs and fewer
# steps of each to a rollout.

FeedbackGraph-HiddenRanked-v0: &ranked
  policy: MlpPolicy
  n_timesteps: 2000000
  n_envs: 64
  n_steps: 256
  learning_rate: lin_0.003
  policy_kwargs: {net_arch: {pi: [64], vf: [64, 64]}}
  batch_size: 1024
  n_epochs: 1
  gamma: 1.0
  gae_lambda: 0.4
  ent_coef: 0.003
  max_grad_norm: 5.0

FeedbackGraph-UninformedRanked-v0: *ranked

FeedbackGraph-InformedRanked-v0: *ranked
