# python -m rl_zoo3.train --algo ppo --env war/Classic-v0 --gym-packages war_env --conf-file rl_zoo.yml \
#     --eval-env-kwargs "stream:'validation'"
war/Classic-v0:
  policy: MlpPolicy
  n_timesteps: 100000
  n_envs: 16
  n_steps: 256
  batch_size: 1024
  n_epochs: 2
  learning_rate: 0.002
  gamma: 0.995
