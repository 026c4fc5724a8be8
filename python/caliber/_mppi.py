"""Model predictive path-integral control."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from caliber._command import Command
from caliber._errors import ArgumentError
from caliber._inputs import Inputs
from caliber._program import StrPath
from caliber._server import Server, closing_on_error

Array = NDArray[np.float64]
OfStep = Callable[[Array, Array], ArrayLike]
OfState = Callable[[Array], ArrayLike]


class MPPI:
    """A controller that samples plans through a model and moves toward the cheap ones.

    `MPPI(model)` takes a model of formulas, as a YAML file or a dict with the same keys. It runs
    wholly in Go with the model's safety filter, as `caliber act` does.

    `MPPI(dynamics, cost, low=..., high=...)` takes NumPy functions of a batch: x has a row for each
    sample and a column for each coordinate, and so has u.

    Args:
        model: the model, or dynamics(x, u), which returns the next states.
        cost: cost(x, u) of each sample, on the action and the state after it.
        low, high: the bounds of each action, which may be infinite. A number stands for all.
        final_cost: final_cost(x), charged once on each rollout's last state.
        done: done(x) says which rollouts end at x, and are charged nothing after it. With
            a cost, it needs a final_cost that prices the ending.
        dtype: of the arrays that the functions get. In float32, NumPy's sines and exponentials
            are several times as fast.
        **settings: such as samples, horizon, noise (in half-ranges), lambda_ and seed.
    """

    def __init__(
        self,
        model: StrPath | Mapping[str, Any] | OfStep,
        cost: OfStep | None = None,
        *,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        final_cost: OfState | None = None,
        done: OfState | None = None,
        dtype: DTypeLike | None = None,
        **settings: Any,
    ) -> None:
        self._planner: _Formulas | _Functions
        if callable(model):
            if low is None or high is None:
                raise ArgumentError("with functions, give low and high: the bounds of each action")
            if done and cost and not final_cost:
                raise ArgumentError(
                    "ending saves the costs to come, so the controller would seek it. If done is"
                    " a failure, add final_cost=lambda x: PRICE * done(x), with a PRICE above the"
                    " cost of a whole rollout; if it is a goal, add final_cost=lambda x: 0"
                )
            if np.dtype(dtype) not in (np.float32, np.float64):
                raise ArgumentError(f"dtype is {np.dtype(dtype)}; it must be float32 or float64")
            rollouts = _Rollouts(model, cost, final_cost, done, np.dtype(dtype))
            self._planner = _Functions(rollouts, low, high, settings)
        elif dtype is not None:
            raise ArgumentError("dtype is for functions; a model of formulas runs in float64")
        elif any(given is not None for given in (cost, low, high, final_cost, done)):
            raise ArgumentError("a model of formulas states its own costs, bounds and ending")
        else:
            self._planner = _Formulas(model, settings)
        self._server: Server | None = None
        self._changes: dict[str, str] = {}  # that set has made, for a server that starts later
        self._begun = False
        with closing_on_error(self):
            self._running()  # which raises if the model or a setting is wrong

    def act(self, state: ArrayLike | Mapping[str, float]) -> Array:
        """Improve the plan from a state, and return its first action. Call it once a step.

        With a model of formulas, the state may be a dict by the states' names.
        """
        vector = self._planner.vector(state)
        if not all(map(math.isfinite, vector.tolist())):
            raise ValueError("the state has a number that is not finite")
        with closing_on_error(self):
            server = self._running()
            server.answer("" if self._begun else "reset", vector.tobytes())
            self._begun = True
            action = self._planner.action(server, vector)
        if notes := server.take_notes():  # such as that no action is safe
            warnings.warn(notes, stacklevel=2)
        return action

    def set(self, **parameters: float) -> None:
        """Change parameters of a model of formulas, such as its goal, and keep the plan."""
        if not isinstance(self._planner, _Formulas):
            raise ArgumentError(
                "set is for a model of formulas; functions hold their own parameters"
            )
        for name, value in parameters.items():
            if not name.isidentifier():
                raise ArgumentError(f"{name!r} is not the name of a parameter")
            line = f"system.{name}={float(value)}"
            with closing_on_error(self):
                server = self._running()
                server.answer(line)
                server.question()  # it has taken the line when it asks for another
            if notes := server.take_notes():
                raise ArgumentError(notes.replace("system.", ""))
            self._changes[name] = line

    def _running(self) -> Server:
        if not self._server:
            self._server = Server(self._planner.command)
            self._planner.begin(self._server)
            for line in self._changes.values():
                self._server.answer(line)
        return self._server

    def reset(self) -> None:
        """Forget the plan, for a new episode."""
        self._begun = False

    def close(self) -> None:
        """End the caliber process. A later `act` starts afresh."""
        server, self._server, self._begun = self._server, None, False
        if server:
            server.link.close()

    def __enter__(self) -> "MPPI":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Formulas:
    def __init__(self, model: StrPath | Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        inputs = Inputs()
        self.command = Command("act", [inputs.document("model", model)], settings, inputs)
        self.names: list[str] = []

    def begin(self, server: Server) -> None:
        self.names = server.question()["value"]

    def vector(self, state: Any) -> Array:
        if isinstance(state, Mapping):
            if state.keys() != set(self.names):
                raise ValueError(f"the state has {', '.join(state)}, not {', '.join(self.names)}")
            state = [state[name] for name in self.names]
        vector = np.asarray(state, "<f8").ravel()
        if len(vector) != len(self.names):
            raise ValueError(f"the state has {len(vector)} numbers, not {', '.join(self.names)}")
        return vector

    def action(self, server: Server, state: Array) -> Array:
        action: Array = server.question()["value"]
        return action


class _Functions:
    def __init__(
        self, rollouts: "_Rollouts", low: ArrayLike, high: ArrayLike, settings: Mapping[str, Any]
    ) -> None:
        try:
            lows, highs = np.broadcast_arrays(np.ravel(low), np.ravel(high))
        except ValueError:
            raise ArgumentError("low and high must have one number for each action") from None
        self.rollouts, self.size = rollouts, 0
        self.bounds = np.concatenate([lows, highs], dtype="<f8").tobytes()
        self.command = Command("call plan", (), settings)

    def begin(self, server: Server) -> None:
        server.link.widen()
        server.answer(data=self.bounds)

    def vector(self, state: Any) -> Array:
        vector = np.array(state, "<f8").ravel()
        self.size = self.size or len(vector)
        if len(vector) != self.size:
            raise ValueError(f"the state has {len(vector)} numbers, and the first had {self.size}")
        return vector

    def action(self, server: Server, state: Array) -> Array:
        while (request := server.question())["op"] == "rollouts":
            server.answer(data=self.rollouts(state, request["actions"], request["states"]))
        action: Array = request["value"]
        return action


@dataclass
class _Rollouts:
    """Takes a block of action sequences through the user's functions."""

    dynamics: OfStep
    cost: OfStep | None
    final: OfState | None
    done: OfState | None
    dtype: np.dtype[Any]

    def __call__(self, state: Array, actions: Array, keep_states: bool) -> bytes:
        """Return the costs, lengths and perhaps states of actions[step, action, sample]."""
        horizon, _, samples = actions.shape
        x = np.tile(state.astype(self.dtype)[:, None], samples).T  # each coordinate is contiguous
        total, steps = np.zeros(samples), np.full(samples, float(horizon))
        alive = np.ones(samples, bool)
        rows = [total, steps]
        for t, action in enumerate(actions):
            u = np.asarray(action.T, self.dtype)
            before = x.copy() if self.done else x
            x = np.asarray(self.dynamics(x, u), self.dtype)
            if x.shape != before.shape:
                raise ValueError(f"dynamics returned the shape {x.shape}, not {before.shape}")
            if self.done:
                x = np.where(alive[:, None], x, before)
            if self.cost:
                cost = _per_sample("cost", self.cost(x, u), samples)
                total += np.where(alive, cost, 0) if self.done else cost
            if self.done:
                ends = alive & _per_sample("done", self.done(x), samples).astype(bool)
                steps[ends], alive = t + 1, alive & ~ends
            if keep_states:
                rows.append(x.T.flatten())
        if self.final:
            final = np.asarray(self.final(x), float)
            total += _per_sample("final_cost", final, samples) if final.ndim else final
        return np.concatenate(rows, dtype="<f8").tobytes()


def _per_sample(name: str, values: ArrayLike, samples: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.size != samples:
        raise ValueError(f"{name} returned the shape {array.shape}, not ({samples},)")
    return array.reshape(samples)
