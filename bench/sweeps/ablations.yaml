# What each part of the default agent is worth, by a Plackett-Burman design: a part is off in six
# of the twelve variants, and any two are off together in three. Its worth is the mean evaluation of
# the six that have it, less that of the six that lack it.
command: train --steps 50000
seeds: [1]
vary:
  task:
    - dmc:acrobot-swingup
    - dmc:cartpole-swingup_sparse
    - dmc:cheetah-run
    - dmc:finger-spin
    - dmc:finger-turn_hard
    - dmc:hopper-stand
    - dmc:reacher-hard
    - dmc:walker-run
variants:
  default: {agent: maxdiff}
  a: {imagination: 0, n_step: 1, anneal: 0, weight_decay: 0, mean_reversion: false, td_lambda: 1}
  b: {n_step: 1, recency: 0, weight_decay: 0, mean_reversion: false, relative_error: false, averaging: 0}
  c: {imagination: 0, recency: 0, anneal: 0, mean_reversion: false, relative_error: false, beta_nll: 0}
  d: {n_step: 1, anneal: 0, weight_decay: 0, relative_error: false, beta_nll: 0, policy_noise: 0}
  e: {recency: 0, weight_decay: 0, mean_reversion: false, beta_nll: 0, policy_noise: 0, td_lambda: 1}
  f: {anneal: 0, mean_reversion: false, relative_error: false, policy_noise: 0, td_lambda: 1, averaging: 0}
  g: {imagination: 0, weight_decay: 0, relative_error: false, beta_nll: 0, td_lambda: 1, averaging: 0}
  h: {imagination: 0, n_step: 1, mean_reversion: false, beta_nll: 0, policy_noise: 0, averaging: 0}
  i: {imagination: 0, n_step: 1, recency: 0, relative_error: false, policy_noise: 0, td_lambda: 1}
  j: {n_step: 1, recency: 0, anneal: 0, beta_nll: 0, td_lambda: 1, averaging: 0}
  k: {imagination: 0, recency: 0, anneal: 0, weight_decay: 0, policy_noise: 0, averaging: 0}
eval_episodes: 5
