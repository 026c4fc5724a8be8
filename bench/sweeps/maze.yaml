# What the entropy is worth where the only reward is far away.
command: train maze --steps 60000
seeds: [101, 102, 103, 104, 105, 106, 107, 108, 109, 110]
vary: {agent: [maxdiff, mppi]}
eval_episodes: 2
