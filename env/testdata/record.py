"""Record what Gymnasium and MuJoCo do, for the tests of the built-in tasks.

python env/testdata/record.py > env/testdata/gymnasium.json
"""

import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

LIMIT = math.radians(100)
KEPT = 8  # steps of each kind


def make_swimmer(tail_mass: float) -> Any:
    """Return Swimmer-v5, observing x and y, with the last link's mass scaled."""
    model = (Path(gym.__file__).parent / "envs/mujoco/assets/swimmer.xml").read_text()
    before, _, after = model.rpartition('density="1000"')
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "swimmer.xml")
        path.write_text(f'{before}density="{1000 * tail_mass}"{after}')
        return gym.make(
            "Swimmer-v5", xml_file=str(path), exclude_current_positions_from_observation=False
        )


def swimmer_steps(env: Any, random: np.random.Generator) -> list[dict[str, Any]]:
    """Return steps under random and saturated actions, with 0, 1 and 2 joints at a limit."""
    kinds: dict[tuple[bool, int, int], list[dict[str, Any]]] = {}
    for saturated in (False, True):
        state, _ = env.reset(seed=int(saturated))
        for step in range(4000):
            if step % 25 == 0:
                action = random.uniform(-1, 1, 2)
                action = np.sign(action) if saturated else action
            after, reward, *_ = env.step(action)
            stopped = [int((abs(s[3:5]) > LIMIT).sum()) for s in (state, after)]
            kinds.setdefault((saturated, max(stopped), stopped[0] != stopped[1]), []).append(
                {"state": state, "action": action, "observation": after, "reward": reward}
            )
            state = after
    return [steps[i] for steps in kinds.values() for i in random.permutation(len(steps))[:KEPT]]


def swimmer_gait(env: Any) -> dict[str, Any]:
    """Return the start and the return of an episode of a travelling wave."""
    start, _ = env.reset(seed=2)
    wave = (np.array([math.sin(0.1 * t), math.sin(0.1 * t - 1.5)]) for t in range(1000))
    return {"start": start, "return": sum(env.step(action)[1] for action in wave)}


def pendulum_steps(random: np.random.Generator) -> list[dict[str, Any]]:
    """Return steps of a pendulum that is pumped until it spins at its top speed."""
    env: Any = gym.make("Pendulum-v1").unwrapped
    env.reset(seed=0)
    steps = []
    for _ in range(200):
        state = env.state.copy()
        action = np.copysign(random.uniform(0, 2, 1), state[1])
        observation, reward, *_ = env.step(action)
        steps.append(
            {"state": state, "action": action, "observation": observation, "reward": reward}
        )
    return steps[::10]


def main() -> None:
    """Print the recording as JSON."""
    random = np.random.default_rng(0)
    tasks: dict[str, Any] = {"pendulum": {"steps": pendulum_steps(random)}}
    for name, tail_mass in (("swimmer", 1.0), ("swimmer-light", 0.1)):
        env = make_swimmer(tail_mass)
        tasks[name] = {"steps": swimmer_steps(env, random), "gait": swimmer_gait(env)}
    versions = {"gymnasium": gym.__version__, "mujoco": mujoco.__version__}
    text = json.dumps({"versions": versions, "tasks": tasks}, default=lambda x: x.tolist())
    sys.stdout.write(text.replace('{"state"', '\n{"state"') + "\n")


if __name__ == "__main__":
    main()
