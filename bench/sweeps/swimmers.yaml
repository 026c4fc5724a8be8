# Final returns of the default agent.
command: train --steps 200000
seeds: [101, 102, 103, 104, 105]
vary: {task: [swimmer-light, swimmer]}
eval_episodes: 0
