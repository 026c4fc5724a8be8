# Fig. 5.5D.
command: train
set: {task: swimmer-light, single_shot: true, preset: thesis, steps: 50000}
seeds: 5
vary:
  agent: [maxdiff, mppi, sac]
eval_episodes: 0
