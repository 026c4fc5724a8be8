"""Flatten observations in the order in which the agent saw them in training."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]

# The name of a number from a Gymnasium space: PATH[INDEX], or PATH[INDEX]=VALUE if one-hot.
_NAME = re.compile(r"(.*)\[(\d+)\](?:=(-?\d+))?")


class _Source(NamedTuple):
    path: str
    element: int
    value: int | None


class Layout:
    """The source of each number of a flat observation."""

    def __init__(self, size: int, names: Sequence[str]) -> None:
        self._flat = [_Source("", i, None) for i in range(size)]
        found = [
            _Source(match[1], int(match[2]), int(match[3]) if match[3] else None)
            for match in map(_NAME.fullmatch, names)
            if match
        ]
        self._sources = found if len(found) == size else self._flat

    def flatten(self, observation: Any) -> tuple[Rows, bool]:
        """Return a row for each observation, and whether they came as a batch."""
        sources = self._sources
        if sources[0].path and isinstance(observation, Mapping | tuple):
            parts = dict(_leaves(observation))
        elif isinstance(observation, Mapping):
            raise ValueError("the agent was trained on arrays, and this observation is a dict")
        else:
            parts = {"": np.asarray(observation, dtype=float)}
            sources = self._flat if sources[0].path else sources

        sizes = {source.path: source.element + 1 for source in sources}
        if missing := sizes.keys() - parts.keys():
            raise ValueError(f"the observation lacks {', '.join(sorted(missing))}")
        discrete = {source.path for source in sources if source.value is not None}
        batched = all(
            parts[path].ndim > (path not in discrete) and parts[path][:1].size == size
            for path, size in sizes.items()
        )
        count = len(parts[sources[0].path]) if batched else 1
        for path, size in sizes.items():
            if parts[path].size != count * size:
                what = f"the observation {path}".strip()
                raise ValueError(f"{what} has shape {parts[path].shape}, not {size} numbers")
            parts[path] = parts[path].reshape(count, size)
            if not (np.abs(parts[path]) <= np.finfo(np.float32).max).all():
                raise ValueError("the observation has a number that is not finite as a float32")

        if sources == self._flat:
            return parts[""], batched
        rows = np.empty((count, len(sources)))
        for column, (path, element, value) in zip(rows.T, sources, strict=True):
            column[:] = parts[path][:, element]
            if value is not None:
                column[:] = column == value
        return rows, batched


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Rows]]:
    if isinstance(value, Mapping | tuple):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(part, f"{path}.{key}" if path else str(key))
    else:
        yield path, np.asarray(value, dtype=float)
