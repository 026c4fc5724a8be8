"""Turn the protocol's requests into calls of a task."""

import binascii
import json

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .film import Film
from .loading import users_files
from .task import Message, Step, Task


class Server:
    """One conversation with Caliber."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.film: Film | None = None

    def answer(self, request: Message) -> str:
        """Return the answer to a request, as one line of JSON."""
        if request["op"] == "step":
            return self.step(request["action"])
        return json.dumps(self.answer_other(request), default=lambda array: array.tolist())

    def step(self, action: list[float]) -> str:
        """Return the answer to a step."""
        step = self.task.step(action)
        if self.film:
            self.film.shoot()
        return step_answer(step)

    def answer_other(self, request: Message) -> Message:
        match request["op"]:
            case "open":
                return {
                    "protocol": 1,
                    "accepts": list(request["arguments"]),  # opening refused any others
                    "film": self.task.fps is not None,
                    **self.task.describe(),
                }
            case "reset":
                observation = self.task.reset(request["seed"])
                if request.get("film"):
                    self.film = self.film or Film(self.task)
                if self.film:
                    self.film.shoot()
                return {"observation": pack(observation)}
            case "cut":
                film, self.film = self.film, None
                return film.cut() if film else {"reason": "no episode has begun"}
            case "sources":
                return {"files": users_files()}
        return self.task.answer(request)


def step_answer(step: Step) -> str:
    """Return the answer to step, which is frequent enough to be written out directly."""
    observation, reward, terminated, truncated, success, applied = step
    if not isinstance(reward, float):
        reward = np.asarray(reward, float).item()
    return (
        f'{{"observation":"{pack(observation)}","reward":{float(reward)}'
        + (',"terminated":true' if terminated else "")
        + (',"truncated":true' if truncated else "")
        + (',"success":true' if success else "")
        + ("}" if applied is None else f',"applied":"{pack(applied)}"}}')
    )


def pack(numbers: ArrayLike) -> str:
    """Return numbers as little-endian float64s in base64."""
    return binascii.b2a_base64(np.asarray(numbers, "<f8").tobytes(), newline=False).decode()


def unpack(text: str) -> NDArray[np.float64]:
    """Undo pack."""
    return np.frombuffer(bytearray(binascii.a2b_base64(text)), "<f8")
