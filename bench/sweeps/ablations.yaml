# The default agent with one part at a time switched off.
command: train --steps 25000
seeds: [1, 2, 3]
vary: {task: [swimmer, pointmass, cheetah]}
variants:
  default: {agent: maxdiff}
  no-recency: {recency: 0}
  no-annealing: {anneal: 0}
  no-balance: {balance: 0}
  no-real-steps: {real: 0}
  no-jitter: {jitter: 0}
  no-effort: {effort: 0}
  no-trace: {trace: 1}
eval_episodes: 0
