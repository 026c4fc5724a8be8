# A differential drive that heads for a goal.
dt: 0.05
integrator: euler
parameters: {goal_x: 3, goal_y: 2}
states: {x: 0, y: 0, heading: 0}
actions: {speed: [-1, 1], turn: [-1, 1]}
derivatives:
  x: speed * cos(heading)
  y: speed * sin(heading)
  heading: turn
cost: (x - goal_x)^2 + (y - goal_y)^2
angles: [heading]
