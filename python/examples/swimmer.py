"""Score an agent that was trained on the built-in swimmer on MuJoCo's own.

python swimmer.py RUN [--episodes N] [--executable CALIBER]
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from statistics import mean
from typing import Any

import gymnasium as gym
import mujoco

import caliber


def mujoco_swimmer(tail_mass: float) -> gym.Env[Any, Any]:
    """Return Swimmer-v5, observing x and y, with the last link's mass scaled."""
    env = gym.make("Swimmer-v5", exclude_current_positions_from_observation=False)
    body: Any = env.unwrapped
    body.model.body("back").mass *= tail_mass
    body.model.body("back").inertia *= tail_mass
    mujoco.mj_setConst(body.model, body.data)
    return env


def play(agent: caliber.Agent, env: gym.Env[Any, Any], seed: int) -> float:
    """Return the return of one episode."""
    observation, _ = env.reset(seed=seed)
    agent.reset()
    total, terminated, truncated = 0.0, False, False
    while not (terminated or truncated):
        action, _ = agent.predict(observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        total += float(reward)
    return total


def main() -> None:
    """Print the returns on both bodies as JSON."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--executable", default="caliber")
    args = parser.parse_args()

    with caliber.Agent(args.run, executable=args.executable) as agent:
        tail_mass = re.search(r"tail_mass: (\S+)", (args.run / "config.yaml").read_text("utf-8"))
        if not tail_mass:
            parser.error(f"{args.run} was not trained on a built-in swimmer")
        env = mujoco_swimmer(float(tail_mass[1]))
        theirs = [play(agent, env, seed) for seed in range(args.episodes)]
    command = [args.executable, "eval", args.run, f"--episodes={args.episodes}", "--json"]
    ours = json.loads(subprocess.check_output(command))["returns"]
    print(json.dumps({"builtin": ours, "mujoco": theirs, "ratio": mean(theirs) / mean(ours)}))


if __name__ == "__main__":
    main()
