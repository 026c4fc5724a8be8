# Swing a pole up on a cart that must stay on its rail. The angle is 0 upright.
dt: 0.05
parameters:
  cart: 1      # kg
  pole: 0.1    # kg
  half: 0.5    # half the pole's length, m
  g: 9.81
  rail: 2      # m to each side
  total: cart + pole
states: {x: 0, v: 0, angle: pi, spin: 0}
actions: {force: [-10, 10]}
define:
  push: (force + pole * half * spin^2 * sin(angle)) / total
  swing: (g * sin(angle) - push * cos(angle)) / (half * (4/3 - pole * cos(angle)^2 / total))
derivatives:
  x: v
  v: push - pole * half * swing * cos(angle) / total
  angle: spin
  spin: swing
cost: 1 - cos(angle) + 0.1 * x^2 + 0.01 * spin^2
safe: abs(x) < rail
backup:
  force: -20 * v
angles: [angle]
scatter: {x: 0.1, angle: 0.1}
