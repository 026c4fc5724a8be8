# The default agent with one part at a time switched off.
command: train --steps 25000
seeds: [1, 2, 3]
vary: {task: [swimmer, pointmass, cheetah]}
variants:
  default: {agent: maxdiff}
  no-entropy: {agent: mppi}
  no-planner: {noise: 0, samples: 16, horizon: 1}
  no-imagination: {imagination: 0}
  one-step: {n_step: 1}
  no-recency: {recency: 0}
  no-annealing: {anneal: 0}
  no-weight-decay: {weight_decay: 0}
  no-mean-reversion: {mean_reversion: false}
  no-relative-error: {relative_error: false}
  likelihood: {beta_nll: 0}
  no-policy-noise: {policy_noise: 0}
eval_episodes: 0
