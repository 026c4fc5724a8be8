"""A dm_env environment, such as one of the DeepMind Control Suite, as a task."""

import difflib
import inspect
import math
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import Refusal
from .film import MAX_FPS, SIZE, skip_shadows
from .loading import checking_keywords, choose, load, makers, split
from .spaces import Actions, Bounds, array_names, dotted, gather, leaves, shapes
from .task import Message, Step, Task

MUJOCO_UNBOUNDED = 1e10  # mjMAXVAL, which dm_control gives an actuator with no limits


def open_task(name: str, arguments: Message, film: bool) -> "DmTask":
    source, wanted = split(name)
    with checking_keywords(name, arguments):
        env = from_source(source, wanted, arguments) if source else from_suite(name, arguments)
    return DmTask(env, own_process=True)


def is_env(value: object) -> bool:
    """Report whether a class or an object has dm_env's interface."""
    return all(hasattr(value, m) for m in ("reset", "step", "observation_spec", "action_spec"))


def from_suite(name: str, arguments: Message) -> Any:
    from dm_control import suite

    known = {f"{domain}-{task}": (domain, task) for domain, task in suite.ALL_TASKS}
    if name not in known:
        nearest = ", ".join(difflib.get_close_matches(name, known, cutoff=0.3))
        raise Refusal(f"the Control Suite has no task {name}; the nearest are {nearest or 'none'}")
    # Some domains draw their model when loaded, before any reset.
    return suite.load(*known[name], task_kwargs={"random": 0, **arguments})


def from_source(source: str, wanted: str, arguments: Message) -> Any:
    module = load(source)
    wanted = wanted or choose(
        makers(module, is_env, arguments), "dmc", source, "dm_env.Environment"
    )
    if not callable(maker := vars(module).get(wanted)):
        raise Refusal(f"{source} has no class or function {wanted}")
    env = maker(**arguments)
    if not is_env(env):
        raise Refusal(f"{wanted} returned a {type(env).__name__}, not a dm_env.Environment")
    return env


class DmTask(Task):
    """dm_env defines no seeding, time step or length, so those follow dm_control's conventions."""

    def __init__(self, env: Any, own_process: bool = False) -> None:
        self.env = env
        self.own_process = own_process
        self.observations, actions = env.observation_spec(), env.action_spec()
        self.paths = [keys for keys, _ in leaves(self.observations)]
        self.actions = Actions(actions, action_bounds)
        self.shapes = shapes(self.observations, actions)
        self.layers = list(layers(env))
        timestep = self.inherited("control_timestep")
        self.dt = float(timestep()) if callable(timestep) else None
        physics = self.inherited("physics")
        if hasattr(physics, "render") or callable(self.inherited("render")):
            self.fps = 1 / self.dt if self.dt else MAX_FPS

    def inherited(self, name: str) -> Any:
        """Return the outermost layer's attribute of that name, or None."""
        return next((getattr(e, name) for e in self.layers if hasattr(e, name)), None)

    def describe(self) -> Message:
        names = [
            name
            for keys, spec in leaves(self.observations)
            for name in array_names(dotted(keys), spec)
        ]
        metadata = self.inherited("metadata")
        return {
            "observations": len(names),
            "names": None if self.paths == [()] else names,
            "shapes": self.shapes,
            **self.actions.describe(),
            "episode_steps": self.episode_steps(),
            "dt": self.dt,
            **(metadata.get("caliber", {}) if isinstance(metadata, dict) else {}),
        }

    def episode_steps(self) -> int | None:
        steps = self.inherited("_step_limit")  # of dm_control.rl
        if steps is None and self.dt and (seconds := self.inherited("_time_limit")):  # of composer
            steps = seconds / self.dt
        return math.ceil(steps) if isinstance(steps, int | float) and steps < math.inf else None

    def reset(self, seed: int) -> ArrayLike:
        if self.own_process:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002 - the environment may use it
        for i, generator in enumerate(generators(self.layers)):
            reseed(generator, (seed + i * 0x9E3779B9) % 2**32)  # each gets its own stream
        if callable(method := self.inherited("seed")):
            method(seed)
        takes_seed = "seed" in inspect.signature(self.env.reset).parameters
        first = self.env.reset(seed=seed) if takes_seed else self.env.reset()
        return gather(first.observation, self.paths)

    def step(self, action: list[float]) -> Step:
        step = self.env.step(self.actions.unflatten(action))
        if step.first():
            raise Refusal("the environment began a new episode when stepped past the end of one")
        terminated = step.discount is not None and float(step.discount) == 0
        if last := step.last():
            for layer in self.layers:  # so that single-shot training can go on
                if "_reset_next_step" in getattr(layer, "__dict__", ()):
                    layer._reset_next_step = False
        observation = gather(step.observation, self.paths)
        return Step(observation, step.reward, terminated, last and not terminated)

    def close(self) -> None:
        if close := getattr(self.env, "close", None):
            close()

    def render(self) -> Any:
        if not hasattr(physics := self.inherited("physics"), "render"):
            return self.inherited("render")()
        skip_shadows(physics.model)
        return physics.render(SIZE * 3 // 4, SIZE, camera_id=0 if physics.model.ncam else -1)


def action_bounds(spec: Any) -> Bounds:
    low, high = getattr(spec, "minimum", -np.inf), getattr(spec, "maximum", np.inf)
    return Bounds(
        np.where(low <= -MUJOCO_UNBOUNDED, -np.inf, low),
        np.where(high >= MUJOCO_UNBOUNDED, np.inf, high),
        scalar=hasattr(spec, "num_values"),
    )


def attributes(value: object) -> list[Any]:
    return list(getattr(value, "__dict__", {}).values())


def layers(env: Any) -> Iterator[Any]:
    """Yield an environment and those that it wraps, from the outside in."""
    seen: list[Any] = []
    while env is not None and not any(env is layer for layer in seen):
        seen.append(env)
        yield env
        env = next((inner for inner in attributes(env) if is_env(inner)), None)


def generators(layers: list[Any]) -> list[Any]:
    """Return the random generators that the layers' tasks and the layers hold, each once."""
    kinds = np.random.RandomState, np.random.Generator, random.Random
    owners = [*(getattr(layer, "task", None) for layer in layers), *layers]
    found = {id(a): a for owner in owners for a in attributes(owner) if isinstance(a, kinds)}
    return list(found.values())


def reseed(generator: Any, seed: int) -> None:
    """Put a generator in the state of a new one with that seed, in place."""
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed)
