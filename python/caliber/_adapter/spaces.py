"""Flatten nested observations and actions. A nest is a mapping or a sequence of nests or leaves."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import Refusal
from .task import Message


def children(nest: Any) -> list[tuple[Any, Any]] | None:
    """Return the keys and parts of a nest, or None for a leaf."""
    if isinstance(nest, Mapping):
        return list(nest.items())
    return list(enumerate(nest)) if isinstance(nest, Sequence) else None


def leaves(nest: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield each leaf with the keys that lead to it, in the order of flattening."""
    parts = children(nest)
    if parts is None:
        yield keys, nest
    for key, part in parts or ():
        yield from leaves(part, (*keys, key))


def dotted(keys: Sequence[Any]) -> str:
    return ".".join(map(str, keys))


def gather(value: Any, paths: Sequence[Sequence[Any]]) -> NDArray[np.float64]:
    """Return the numbers of the leaves that the paths lead to."""
    packed = b""
    for keys in paths:
        part = value
        for key in keys:
            part = part[key]
        packed += np.asarray(part, float).tobytes()  # quicker than np.concatenate
    return np.frombuffer(packed)


def array_names(path: str, array: Any) -> list[str]:
    """Return a name for each number of an observed array, given its shape and dtype."""
    shape, size = array.shape, math.prod(array.shape)
    if (len(shape) > 1 and array.dtype == "uint8") or (len(shape) > 2 and size > 1000):
        what = f"the observation {path}".strip()
        raise Refusal(
            f"{what} is an image of shape {shape}, and Caliber learns from states:"
            " observe positions and velocities instead"
        )
    return [f"{path}[{i}]" for i in range(size)]


def shapes(observations: Any, actions: Any) -> list[str] | None:
    """Return the protocol's shapes, or None if both are plain vectors."""
    found = [*leaves(observations, ("observation",)), *leaves(actions, ("action",))]
    if all(len(keys) == len(leaf.shape) == 1 for keys, leaf in found):
        return None
    return [f"{dotted(keys)}[{','.join(map(str, leaf.shape))}]" for keys, leaf in found]


class Bounds(NamedTuple):
    """The range of a leaf of an action. Each end broadcasts to the leaf's shape."""

    low: ArrayLike
    high: ArrayLike
    scalar: bool = False  # the environment takes a NumPy scalar, not an array of shape ()


class Actions:
    """A nest of arrays as a flat action. Those of integers are discrete."""

    def __init__(self, nest: Any, bounds: Callable[[Any], Bounds]) -> None:
        self.low: list[float] = []
        self.high: list[float] = []
        self.discrete: list[int] = []
        self.paths = [keys for keys, _ in leaves(nest)]
        self.unflatten = self.add(nest, bounds)

    def add(self, nest: Any, bounds: Callable[[Any], Bounds]) -> Callable[[list[float]], Any]:
        """Append a nest, and return the function that builds it from a whole flat action."""
        if (parts := children(nest)) is not None:
            builders = {key: self.add(part, bounds) for key, part in parts}
            if isinstance(nest, Mapping):
                return lambda flat: {key: build(flat) for key, build in builders.items()}
            return lambda flat: tuple(build(flat) for build in builders.values())
        low, high, scalar = bounds(nest)
        shape, dtype, start = nest.shape, nest.dtype, len(self.low)
        self.low += np.broadcast_to(low, shape).astype(float).ravel().tolist()
        self.high += np.broadcast_to(high, shape).astype(float).ravel().tolist()
        end = len(self.low)
        if dtype.kind != "f":
            self.discrete += range(start, end)
        if scalar:
            return lambda flat: dtype.type(flat[start])
        if len(shape) == 1:
            return lambda flat: np.array(flat[start:end], dtype)
        return lambda flat: np.array(flat[start:end], dtype).reshape(shape)

    def flatten(self, action: Any) -> NDArray[np.float64]:
        return gather(action, self.paths)

    def describe(self) -> Message:
        return {"low": self.low, "high": self.high, "discrete": self.discrete or None}
