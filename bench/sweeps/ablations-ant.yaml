# The parts of the default agent that are there for tasks that end on a fall.
command: train ant --steps 60000
seeds: [1]
variants:
  default: {agent: maxdiff}
  no-effort: {effort: 0}
  no-dread: {dread: 0}
eval_episodes: 0
