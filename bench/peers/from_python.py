"""Time the Python package beside its peers: from_python.py [CASE ...], from CASES."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import caliber
from timing import median_ms

RANDOM = np.random.default_rng(0)

# Turns off what the controller of a model does beyond the peer's update.
PLAIN = {"refine": 0, "effort": 0, "correlation": 0, "noise_range": 0, "coordinates": []}


def row(name: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"{name:34} {ours:9.2f} ms   {peer:14} {theirs:9.2f} ms   {theirs / ours:6.2f} x",
        flush=True,
    )


def train() -> None:
    """Whole runs with the default agent, from making the environment to the report."""
    import gymnasium as gym

    def ours() -> None:
        with tempfile.TemporaryDirectory() as out:
            caliber.train(gym.make("Pendulum-v1"), 10_000, out=out, progress=False)

    def command() -> None:
        with tempfile.TemporaryDirectory() as out:
            words = ["caliber", "train", "gym:Pendulum-v1", "--steps=10000", "--out", out]
            subprocess.run(words, check=True, capture_output=True)

    row("train, 10,000 steps", median_ms(ours, 0), "the command", median_ms(command, 0))


def tracks(count: int, frames: int) -> Any:
    import pandas as pd

    x, y = RANDOM.normal(size=(2, count, frames)).cumsum(2).reshape(2, -1)
    particle, frame = np.divmod(np.arange(count * frames), frames)
    return pd.DataFrame({"frame": frame, "particle": particle, "x": x, "y": y})


def msd() -> None:
    import trackpy

    table = tracks(1000, 1000)

    def ours() -> Any:
        return caliber.msd(table, max_lag=100).msd

    def theirs() -> Any:
        return trackpy.emsd(table, mpp=1, fps=1, max_lagtime=100)

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-6)
    row("msd, a million rows", median_ms(ours), "trackpy", median_ms(theirs, 0))


def bridge() -> None:
    import ot

    x, y = RANDOM.normal(size=(2000, 2)), RANDOM.normal(size=(2000, 2)) * [1.5, 0.5] + [2, 1]

    def ours() -> Any:
        return caliber.bridge(x, y, noise=0.05, tolerance=1e-8).transport_cost

    def theirs() -> Any:
        weights, cost = ot.unif(len(x)), ot.dist(x, y) / 2
        return ot.sinkhorn2(weights, weights, cost, 0.05, numItermax=10**5, stopThr=1e-8)

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-5)
    row("bridge, 2,000 points", median_ms(ours), "POT", median_ms(theirs, 0))


def drive(library: Any, x: Any, u: Any) -> Any:
    """A unicycle's step, in NumPy or PyTorch."""
    speed, heading = u[:, 0], x[:, 2]
    rates = [speed * library.cos(heading), speed * library.sin(heading), u[:, 1]]
    return x + 0.05 * library.stack(rates, 1)


def cost(x: Any, u: Any) -> Any:
    return (x[:, 0] - 3) ** 2 + (x[:, 1] - 2) ** 2


def bare_update(samples: int, horizon: int) -> float:
    """The least that an MPPI in PyTorch must do."""
    import torch

    plan = torch.zeros(horizon, 2)

    def act() -> None:
        with torch.inference_mode():
            actions = (plan + 0.5 * torch.randn(samples, horizon, 2)).clamp(-1, 1)
            x, total = torch.zeros(samples, 3), torch.zeros(samples)
            for t in range(horizon):
                x = drive(torch, x, actions[:, t])
                total += cost(x, actions[:, t])
            mean = torch.einsum("k,kta->ta", torch.softmax(-total, 0), actions)
            plan[:-1], plan[-1] = mean[1:], 0

    return median_ms(act, 1)


def library_update(samples: int, horizon: int) -> float:
    import pytorch_mppi
    import torch

    size = {"num_samples": samples, "horizon": horizon}
    bounds = {"u_min": -torch.ones(2), "u_max": torch.ones(2)}
    controller = pytorch_mppi.MPPI(
        partial(drive, torch), cost, 3, torch.eye(2) / 4, **size, **bounds
    )
    return median_ms(lambda: controller.command(torch.zeros(3)), 1)


def mppi(peer: str, update: Callable[[int, int], float]) -> None:
    """One step of a unicycle's controller, with the same samples, horizon, noise and lambda."""

    def ours(*model: Any, **settings: Any) -> float:
        with caliber.MPPI(*model, lambda_=1, noise=0.5, passes=1, **settings) as controller:
            return median_ms(lambda: controller.act([0, 0, 0]), 1)

    for samples, horizon in ((256, 20), (1024, 30), (8192, 50)):
        size = {"samples": samples, "horizon": horizon}
        formulas = ours("examples/models/unicycle.yaml", **size)
        functions = ours(partial(drive, np), cost, low=[-1, -1], high=1, **size)
        single = ours(partial(drive, np), cost, low=[-1, -1], high=1, dtype="f4", **size)
        plain = ours("examples/models/unicycle.yaml", **size, **PLAIN)
        theirs = update(samples, horizon)
        row(f"MPPI {samples} x {horizon}, formulas, plain", plain, peer, theirs)
        row(f"MPPI {samples} x {horizon}, formulas", formulas, peer, theirs)
        row(f"MPPI {samples} x {horizon}, NumPy", functions, peer, theirs)
        row(f"MPPI {samples} x {horizon}, NumPy float32", single, peer, theirs)


def small() -> None:
    table, chain = tracks(10, 100), np.full((3, 3), 1 / 3)
    print(f"{'msd, 1,000 rows':34} {median_ms(lambda: caliber.msd(table)):9.2f} ms")
    print(
        f"{'kl, 3 states':34} {median_ms(lambda: caliber.kl(chain, cost=1, terminal=[2])):9.2f} ms"
    )


CASES: dict[str, Callable[[], None]] = {
    "train": train,
    "msd": msd,
    "bridge": bridge,
    "mppi": partial(mppi, "PyTorch", bare_update),
    "small": small,
    "pytorch_mppi": partial(mppi, "pytorch_mppi", library_update),  # only when it is named
}

if __name__ == "__main__":
    for name in sys.argv[1:] or list(CASES)[:-1]:
        CASES[name]()
