"""Time a Gymnasium environment's step in this process, and in a worker of Gymnasium's own.

python bench/peers/tasks.py ID ARGUMENTS_AS_JSON
"""

import json
import sys
from typing import Any

import gymnasium as gym
import numpy as np

from timing import median_ms

STEPS = 150


def microseconds(env: Any) -> float:
    """Return the median time of a step over one second of short episodes."""
    shape = (STEPS, *env.action_space.shape)
    actions = ((np.arange(np.prod(shape)) ** 2 % 13 - 6) / 16).astype(np.float32).reshape(shape)

    def episode() -> None:
        env.reset(seed=0)
        for action in actions:
            env.step(action)

    ms = median_ms(episode, budget=1)
    env.close()
    return 1e3 * ms / STEPS


def make() -> gym.Env[Any, Any]:
    """Return the environment that the command line names."""
    return gym.make(sys.argv[1], **json.loads(sys.argv[2]))


if __name__ == "__main__":
    direct = microseconds(make())
    print(json.dumps({"direct": direct, "worker": microseconds(gym.vector.AsyncVectorEnv([make]))}))
