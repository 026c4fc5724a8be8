command: train pointmass --steps 100000
seeds: [101, 102, 103]
vary: {task.beta: [1, 0.1, 0.01, 0.001]}
eval_episodes: 0
