"""Serve a Gymnasium environment over Caliber's line protocol (docs/protocol.md).

The one argument is the task's name: gym:ID, gym:MODULE:ID, gym:FILE.py, cheetah or ant.
"""

from __future__ import annotations

import binascii
import contextlib
import importlib
import io
import json
import math
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import gymnasium as gym
    import numpy as np
    from gymnasium.envs.registration import EnvSpec

Message = dict[str, Any]

# The thesis's tasks: the environment, its arguments, and facts about an
# observation of the stated size.
VARIANTS: dict[str, tuple[str, Message, int, Message]] = {
    "cheetah": (
        "HalfCheetah-v5",
        {"exclude_current_positions_from_observation": False},
        18,
        {"angles": [2], "diffuse": [0, 1, 9, 10], "ignore": [0]},
    ),
    "ant": (
        "Ant-v5",
        {
            "exclude_current_positions_from_observation": False,
            "include_cfrc_ext_in_observation": False,
            "ctrl_cost_weight": 0,
            "contact_cost_weight": 0,
            "healthy_reward": 0,
            "terminate_when_unhealthy": False,
        },
        29,
        {"diffuse": [0, 1, 2], "ignore": [0, 1]},
    ),
}


class Refusal(Exception):
    """A problem that its message explains, with no need of a traceback."""


def leaves(space: gym.Space[Any], path: str = "") -> Iterator[tuple[str, gym.Space[Any]]]:
    """Yield the simple parts of a space with their paths, in the order of flattening."""
    if isinstance(space, (gym.spaces.Dict, gym.spaces.Tuple)):
        parts = space.spaces
        for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            yield from leaves(part, f"{path}.{key}" if path else str(key))
    else:
        yield path, space


def observation_names(space: gym.Space[Any]) -> Iterator[str]:
    """Yield a name for each number of a flat observation. A discrete part is one-hot."""
    for path, part in leaves(space):
        what = f"the observation {path}".strip()
        size = math.prod(part.shape or ())
        if isinstance(part, gym.spaces.Box) and (
            (len(part.shape) > 1 and part.dtype == "uint8") or (len(part.shape) > 2 and size > 1000)
        ):
            raise Refusal(
                f"{what} is an image of shape {part.shape}, and Caliber learns from states:"
                " observe positions and velocities instead"
            )
        if isinstance(part, (gym.spaces.Box, gym.spaces.MultiBinary)):
            yield from (f"{path}[{i}]" for i in range(size))
        elif isinstance(part, (gym.spaces.Discrete, gym.spaces.MultiDiscrete)):
            counts = part.n if isinstance(part, gym.spaces.Discrete) else part.nvec
            for i, (start, count) in enumerate(zip(part.start.flat, counts.flat, strict=True)):
                yield from (f"{path}[{i}]={start + k}" for k in range(count))
        else:
            raise Refusal(f"{what} is {part}, which is not a fixed number of numbers")


def action_bounds(space: gym.Space[Any]) -> Message:
    """Return the bounds of a flat action."""
    bounds: Message = {"low": [], "high": []}
    for _, part in leaves(space):
        if not isinstance(part, gym.spaces.Box) or part.low.dtype.kind != "f":
            raise Refusal(
                f"the actions are discrete ({part}), and Caliber needs continuous ones:"
                " a Box of floats"
            )
        bounds["low"] += part.low.ravel().tolist()
        bounds["high"] += part.high.ravel().tolist()
    return bounds


def load(source: str) -> ModuleType:
    """Import the user's file, or module, which may lie in the working directory."""
    sys.path.insert(0, os.getcwd())
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = Path(source).absolute()
    if not path.is_file():
        raise Refusal(f"there is no file {source}")
    sys.path.insert(0, str(path.parent))
    module = importlib.import_module(path.stem)
    if not path.samefile(getattr(module, "__file__", None) or os.devnull):
        raise Refusal(f"Python has another module named {path.stem}; rename {source}")
    return module


def find(name: str) -> str | EnvSpec:
    """Return what to make for ID, FILE.py, or a module or file followed by :ID or :CLASS."""
    source, _, wanted = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    if not source:
        return name
    known = set(gym.registry)
    module = load(source)
    registered = sorted(set(gym.registry) - known)
    classes: dict[str, Any] = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, gym.Env)
    }
    if not wanted:
        own = [key for key, value in classes.items() if value.__module__ == module.__name__]
        choices = registered or own
        if not choices:
            raise Refusal(
                f"{source} has no gymnasium.Env; for a program, use 'exec:python3 {source}'"
            )
        if len(choices) > 1:
            raise Refusal(f"{source} has {', '.join(choices)}; choose as in gym:{source}:NAME")
        wanted = choices[0]
    if wanted in classes and all(gym.registry[key].name != wanted for key in registered):
        return gym.envs.registration.EnvSpec(wanted, classes[wanted])
    return wanted


class Capsizing:
    """Ends the ant's episode once it has lain upside down for over a second."""

    def __init__(self, ant: Any) -> None:
        self.ant = ant
        self.steps = 0

    def is_final(self) -> bool:
        """Count one step."""
        _, x, y, _ = self.ant.data.qpos[3:7].tolist()
        upside_down = 1 - 2 * (x * x + y * y) < math.cos(2.7)
        self.steps = self.steps + 1 if upside_down else 0
        return self.steps > round(1 / float(self.ant.dt))


class Film:
    """The start of an episode at its true speed. A failure ends the film, not the task."""

    MOST_FRAMES = 300
    MOST_FPS = 25
    SIZE = (400, 400)

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        fps = env.metadata.get("render_fps") or self.MOST_FPS
        self.env = env
        self.stride = math.ceil(fps / self.MOST_FPS)
        self.milliseconds = 1000 * self.stride / fps
        self.steps = 0
        self.frames: list[Any] = []
        self.failure = ""
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("MUJOCO_GL", "egl")
        with contextlib.suppress(AttributeError):  # without a GPU, these are most of MuJoCo's time
            body: Any = env.unwrapped
            body.model.vis.quality.shadowsize = body.model.vis.quality.offsamples = 0

    def shoot(self) -> None:
        """Count one step, and keep its picture if one is due."""
        due = self.steps % self.stride == 0 and len(self.frames) < self.MOST_FRAMES
        self.steps += 1
        if not due or self.failure:
            return
        try:
            from PIL import Image

            pixels: Any = self.env.render()
            frame = Image.fromarray(pixels)
            frame.thumbnail(self.SIZE)
            self.frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))
        except Exception as error:
            self.failure = describe(error)

    def cut(self) -> Message:
        """Return the answer that holds the GIF."""
        if self.failure:
            return {"reason": self.failure}
        gif = io.BytesIO()
        first, *rest = self.frames
        first.save(
            gif, "GIF", save_all=True, append_images=rest, duration=self.milliseconds, loop=0
        )
        return {"gif": binascii.b2a_base64(gif.getvalue(), newline=False).decode()}


class Server:
    """One environment, with a method for each request."""

    def __init__(self, task: str, arguments: Message, film: bool) -> None:
        name, defaults, self.fact_size, self.facts = VARIANTS.get(
            task, (task.removeprefix("gym:"), {}, 0, {})
        )
        self.accepts = list(arguments)  # make refuses those that it does not know
        self.env = self.make(name, {**defaults, **arguments}, film)
        self.observations, self.actions = self.env.observation_space, self.env.action_space
        self.capsizing = Capsizing(self.env.unwrapped) if task == "ant" else None
        self.film: Film | None = None

    @staticmethod
    def make(name: str, arguments: Message, film: bool) -> gym.Env[Any, Any]:
        """Return the environment, able to render if that is wanted and possible."""
        found = find(name)
        if film:
            try:
                return gym.make(found, **{**arguments, "render_mode": "rgb_array"})
            except Exception:
                pass  # if rendering was not the cause, the next attempt fails too
        try:
            return gym.make(found, **arguments)
        except TypeError as error:
            for key in arguments:
                if f"unexpected keyword argument {key!r}" in str(error):
                    raise Refusal(f"{name} has no keyword argument {key!r}") from error
            raise
        except gym.error.NameNotFound as error:
            if ":" in name:
                raise
            raise Refusal(f"{error} For one of your own, write gym:FILE.py") from error

    def open(self) -> Message:
        """Describe the task."""
        env = self.env
        bounds = action_bounds(self.actions)
        names = list(observation_names(self.observations))
        dt = getattr(env.unwrapped, "dt", None)
        return {
            "protocol": 1,
            "observations": len(names),
            "names": None if isinstance(self.observations, gym.spaces.Box) else names,
            **bounds,
            "episode_steps": env.spec and env.spec.max_episode_steps,
            "dt": dt if isinstance(dt, float) else None,
            "accepts": self.accepts,
            "film": env.render_mode == "rgb_array"
            and "rgb_array" in env.metadata.get("render_modes", ()),
            **(self.facts if len(names) == self.fact_size else {}),
            **env.metadata.get("caliber", {}),
        }

    def reset(self, seed: int, film: bool) -> Message:
        """Start an episode."""
        observation, _ = self.env.reset(seed=seed)
        if self.capsizing:
            self.capsizing.steps = 0
        if film and not self.film:
            self.film = Film(self.env)
        return {"observation": self.observe(observation)}

    def step(self, action: list[float]) -> str:
        """Apply an action. This answer is frequent enough to be written out directly."""
        observation, reward, terminated, truncated, info = self.env.step(
            unflatten(self.actions, action)
        )
        if self.capsizing and self.capsizing.is_final():
            terminated = True
        applied = info.get("applied_action")
        return (
            f'{{"observation":"{self.observe(observation)}"'
            f',"reward":{float(reward.item() if isinstance(reward, np.ndarray) else reward)}'
            + (',"terminated":true' if terminated else "")
            + (',"truncated":true' if truncated else "")
            + ("}" if applied is None else f',"applied":"{flatten(self.actions, applied)}"}}')
        )

    def cut(self) -> Message:
        """End the film."""
        film, self.film = self.film, None
        return film.cut() if film else {"reason": "no episode has begun"}

    def observe(self, observation: Any) -> str:
        """Return a flat observation, and film the moment."""
        if self.film:
            self.film.shoot()
        return flatten(self.observations, observation)


def flatten(space: gym.Space[Any], value: Any) -> str:
    """Return a member of a space as packed numbers."""
    flat = value if type(space) is gym.spaces.Box else gym.spaces.flatten(space, value)
    return binascii.b2a_base64(np.ascontiguousarray(flat, "<f8").data, newline=False).decode()


def unflatten(space: gym.Space[Any], numbers: list[float]) -> Any:
    """Return the member of a space that a flat list stands for."""
    if type(space) is gym.spaces.Box:
        return np.array(numbers, space.dtype).reshape(space.shape)
    return gym.spaces.unflatten(space, np.array(numbers))


def describe(error: Exception) -> str:
    """Return one line that says what went wrong and, for a missing package, the cure."""
    if isinstance(error, Refusal):
        return str(error)
    packages = {
        "gymnasium": '"gymnasium[mujoco]"',
        "mujoco": '"gymnasium[mujoco]"',
        "imageio": '"gymnasium[mujoco]"',
        "glfw": '"gymnasium[mujoco]"',
        "pygame": '"gymnasium[classic-control]"',
        "Box2D": 'swig "gymnasium[box2d]"',
        "PIL": "pillow",
    }
    for cause in (error, error.__cause__):
        if isinstance(cause, ModuleNotFoundError) and cause.name in packages:
            return (
                f"Python lacks {cause.name}: run {sys.executable} -m pip install"
                f" {packages[cause.name]}, or name another interpreter in CALIBER_PYTHON"
            )
    return f"{type(error).__name__}: {error}"


def is_surprise(error: Exception) -> bool:
    """Report whether the error arose in the environment's own code, so a traceback helps."""
    known = isinstance(error, (Refusal, ModuleNotFoundError))
    return not known and type(error).__module__ != "gymnasium.error"


def main() -> None:
    """Answer requests until told to stop."""
    # The protocol keeps the real streams to itself. What Python or a C library
    # prints goes to stderr, and what they read is empty.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.pop("PYTHONSAFEPATH", None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the environment is closed
    decode = json.JSONDecoder().raw_decode

    def answer(message: Message | str) -> None:
        if not isinstance(message, str):
            message = json.dumps(message, default=lambda array: array.tolist())
        answers.write(f"{message}\n".encode())
        answers.flush()

    server = None
    try:
        global gym, np
        import gymnasium as gym
        import numpy as np

        opening = json.loads(requests.readline())
        server = Server(sys.argv[1], opening["arguments"], opening["film"])
        answer(server.open())
        for line in requests:
            request, _ = decode(line.decode())
            if request["op"] == "step":
                answer(server.step(request["action"]))
            elif request["op"] == "reset":
                answer(server.reset(request["seed"], request.get("film", False)))
            elif request["op"] == "cut":
                answer(server.cut())
            else:
                break
    except Exception as error:
        if is_surprise(error):
            traceback.print_exc()
        answer({"error": describe(error)})
    finally:
        if server:
            server.env.close()


if __name__ == "__main__":
    main()
