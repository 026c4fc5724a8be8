# Fig. 5.5D.
command: train swimmer-light --single-shot --steps 20000
seeds: [1, 2, 3]
vary:
  agent: [maxdiff, mppi, sac]
eval_episodes: 0
