"""A trained agent with the interface of a Stable-Baselines3 model."""

import json
import os
import shutil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caliber._layout import Layout
from caliber._server import Server


class Agent:
    """The agent in a run folder, served by the caliber program.

    A planning agent remembers its plan between steps, so call `reset` when an episode
    starts, or pass `episode_start` to `predict`.

    Args:
        run: the folder that `caliber train` wrote.
        seed: of the agent's own randomness.
        threads: for each environment's agent to plan on; by default, every core.
        executable: the caliber program.

    Attributes:
        low, high: the bounds of an action.
    """

    def __init__(
        self,
        run: str | os.PathLike[str],
        *,
        seed: int = 0,
        threads: int | None = None,
        executable: str | os.PathLike[str] = "caliber",
    ) -> None:
        # Paths are fixed now, since servers start later and the directory may change.
        program = shutil.which(executable)
        self._command = [
            os.path.abspath(program) if program else os.fspath(executable),
            "act",
            os.path.abspath(run),
            *([] if threads is None else [f"--threads={threads}"]),
        ]
        self._seed = seed
        self._servers: list[Server] = []
        description = Server([*self._command, "--describe"]).answer()
        self._layout = Layout(description["observations"], description.get("names", ()))
        self.low = np.array(description["low"], dtype=np.float32)
        self.high = np.array(description["high"], dtype=np.float32)

    def predict(
        self,
        observation: Any,
        state: object = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[NDArray[np.float32], None]:
        """Return the action for an observation, and None for the recurrent state.

        Args:
            observation: as the Gymnasium environment gives it, or a batch of them from a
                vectorised one. Each place in the batch has an agent of its own.
            state: ignored; the agent keeps its own.
            episode_start: for each observation, whether it is the first of an episode.
            deterministic: ignored; the agent always does its best, as in `caliber eval`.

        Raises:
            ValueError: if the observation does not fit the agent, which stays usable.
            CaliberError: if the caliber program fails.
        """
        rows, batched = self._layout.flatten(observation)
        starts = np.broadcast_to(False if episode_start is None else episode_start, len(rows))
        for place in range(len(self._servers), len(rows)):
            self._servers.append(Server([*self._command, f"--seed={self._seed + place}"]))
        servers = self._servers[: len(rows)]
        for server, row, start in zip(servers, rows, starts, strict=True):
            if start:
                server.tell("reset")
            server.ask(json.dumps(row.tolist()))
        actions = np.array([server.answer() for server in servers], dtype=np.float32)
        return actions if batched else actions[0], None

    def reset(self) -> None:
        """Start a new episode, in every place of a batch."""
        for server in self._servers:
            server.tell("reset")

    def close(self) -> None:
        """End the caliber processes. A later `predict` starts afresh."""
        while self._servers:
            self._servers.pop().close()

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
