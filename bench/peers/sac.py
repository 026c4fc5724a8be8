"""Microseconds per step of Stable-Baselines3's SAC on the pendulum, with one update a step."""

import json

import torch
from stable_baselines3 import SAC

from timing import median_ms

STEPS = 50


def step_microseconds(threads: int) -> float:
    """Median over bursts of steps, once the updates have begun."""
    torch.set_num_threads(threads)
    model = SAC(
        policy="MlpPolicy",
        env="Pendulum-v1",
        policy_kwargs={"net_arch": [64, 64]},
        batch_size=100,
        learning_starts=100,
        device="cpu",
    )
    model.learn(100)
    return 1e3 * median_ms(lambda: model.learn(STEPS, reset_num_timesteps=False)) / STEPS


print(json.dumps({"step": min(map(step_microseconds, {torch.get_num_threads(), 1}))}))
