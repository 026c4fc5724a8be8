# Fig. 5.1.
command: train
set: {task: pointmass, preset: thesis, steps: 100000}
seeds: 5
vary:
  task.beta: [1, 0.1, 0.01, 0.001]
  agent: [maxdiff, mppi, sac]
eval_episodes: 0
