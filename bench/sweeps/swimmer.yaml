# The three agents against each other. For seconds, run with --jobs 1.
command: train swimmer --steps 40000
seeds: [101, 102, 103, 104, 105]
vary: {agent: [maxdiff, mppi, sac]}
threshold: 140
eval_episodes: 0
