command: train cheetah --steps 100000
seeds: [101, 102, 103]
threshold: 3500
eval_episodes: 0
