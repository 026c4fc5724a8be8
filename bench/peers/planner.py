"""One MPPI update of a unicycle in JAX, compiled whole: planner.py SAMPLES HORIZON."""

import json
import sys

import jax
import jax.numpy as jnp

from timing import median_ms

SAMPLES, HORIZON = (int(word) for word in sys.argv[1:3])
DT, NOISE, GOAL = 0.05, 0.5, (3.0, 2.0)

Rows = tuple[jax.Array, ...]


def drive(rows: Rows, action: jax.Array) -> tuple[Rows, None]:
    """Move every sample one step and add its cost."""
    cost, east, north, heading = rows
    speed, turn = action[0], action[1]
    east += DT * speed * jnp.cos(heading)
    north += DT * speed * jnp.sin(heading)
    cost += jnp.square(east - GOAL[0]) + jnp.square(north - GOAL[1])
    return (cost, east, north, heading + DT * turn), None


def improve(plan: jax.Array, state: jax.Array, key: jax.Array) -> jax.Array:
    """The weighted mean of clipped samples around a plan, at temperature 1."""
    noise = NOISE * jax.random.normal(key, (*plan.shape, SAMPLES))
    actions = jnp.clip(plan[..., None] + noise, -1.0, 1.0)
    rows: Rows = tuple(jnp.full(SAMPLES, value) for value in (jnp.float32(0), *state))
    (cost, *_), _ = jax.lax.scan(drive, rows, actions)
    return actions @ jax.nn.softmax(-cost)


compiled = jax.jit(improve)
arguments = jnp.zeros((HORIZON, 2)), jnp.zeros(3), jax.random.key(1)
print(json.dumps({"update": median_ms(lambda: compiled(*arguments).block_until_ready())}))
