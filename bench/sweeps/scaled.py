"""Gymnasium's Pendulum-v1 with every reward multiplied by `scale`."""

from typing import Any

import gymnasium


def make(scale: float = 1.0, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
    pendulum = gymnasium.make("Pendulum-v1", render_mode=render_mode)
    return gymnasium.wrappers.TransformReward(pendulum, lambda reward: scale * float(reward))


gymnasium.register("ScaledPendulum-v0", entry_point="scaled:make", max_episode_steps=200)
