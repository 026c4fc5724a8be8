# Gymnasium's pendulum with its rewards scaled. PYTHONPATH must name this folder.
command: train gym:scaled:ScaledPendulum-v0 --steps 15000
seeds: [101, 102, 103, 104, 105]
vary: {task.scale: [1, 1000, 0.001]}
eval_episodes: 0
