"""Turn Python's arguments into the words and files that a command reads."""

import json
import math
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from caliber._errors import ArgumentError
from caliber._values import Table

MAX_INLINE = 256  # numbers of an array that a setting holds as text; a larger one is a file


class Inputs:
    """Temporary files for one command, which last as long as this object."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}  # of each argument's file, by its label
        self._unwritten: dict[str, dict[str, NDArray[Any]]] = {}  # tables, by their paths

    @cached_property
    def folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="caliber-")
        weakref.finalize(self, _remove, folder, os.getpid())
        return Path(folder)

    def write_tables(self) -> None:
        """Write the tables that `file` has named. They wait so that a command starts meanwhile."""
        while self._unwritten:
            _save_columns(*self._unwritten.popitem())

    def relabel(self, text: str) -> str:
        """Return a text with the names of arguments in place of their temporary files."""
        if not self._paths:
            return text
        labels = list(self._paths)
        pattern = f"(?:{re.escape(f'{self.folder}{os.sep}')})?" + r"argument-(\d{6})\.[a-z]+"
        return re.sub(pattern, lambda found: labels[int(found[1])], text)

    def files(self, label: str, value: Any) -> list[str]:
        """Return the paths for one table or a list of them."""
        several = isinstance(value, list | tuple) and value and all(map(_is_file, value))
        if several and len(value) > 1:
            return [self.file(f"{label}[{i}]", item) for i, item in enumerate(value)]
        return [self.file(label, value[0] if several else value)]

    def file(self, label: str, value: Any) -> str:
        """Return the path of a file that holds a value, unless that is a path already."""
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        if hasattr(type(value), "tables"):  # the result of a simulation, copied since it may go
            path = self._new(label, "csv")
            return str(shutil.copyfile(value.tables.path("trajectory"), path))
        if label in self._paths:
            return self._paths[label]
        try:
            if _needs_text(value):
                value.to_csv(path := self._new(label, "csv"))
            elif (columns := _columns(value)) is not None:
                path = self._new(label, "npy")
                self._unwritten[path] = {name: _column(values) for name, values in columns.items()}
            else:
                np.save(path := self._new(label, "npy"), _array(value), allow_pickle=False)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{label} is not a path, a table or an array: {error}") from None
        return path

    def document(self, label: str, value: Any) -> str:
        """Return the path of a YAML file, which may be given as a dict."""
        if not isinstance(value, Mapping):
            return self.file(label, value)
        lines = (f"{json.dumps(k)}: {self.yaml(f'{label}.{k}', v)}\n" for k, v in value.items())
        Path(path := self._new(label, "yaml")).write_text("".join(lines), "utf-8")
        return path

    def keywords(self, arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return each argument but None, both as a flag's words and as a setting."""
        named = {k.removesuffix("_"): v for k, v in arguments.items() if v is not None}  # lambda_
        return [
            {"name": name, "words": self._words(name, value), "yaml": self.yaml(name, value)}
            for name, value in named.items()
        ]

    def _words(self, label: str, value: Any) -> list[str] | None:
        if _is_data(value):
            if getattr(value, "ndim", None) == 1 and np.asarray(value).dtype.kind in "OU":
                return list(map(str, value))  # names, such as a DataFrame's columns
            return [self.file(label, value)]
        if isinstance(value, list | tuple | range):
            words = [self._words(f"{label}[{i}]", item) for i, item in enumerate(value)]
            return [word for item in words for word in item or ()]
        if isinstance(value, Mapping):
            return None
        return [
            os.fspath(value) if isinstance(value, str | os.PathLike) else self.yaml(label, value)
        ]

    def yaml(self, label: str, value: Any) -> str:
        """Return a value as one line of YAML, in which a table or a large array is a path."""
        if _is_data(value):
            small = (
                hasattr(value, "__array__")
                and _columns(value) is None
                and np.size(value) <= MAX_INLINE
            )
            value = np.asarray(value).tolist() if small else self.file(label, value)
        elif hasattr(value, "tolist"):  # a scalar of NumPy's
            value = value.tolist()
        match value:
            case float() if not math.isfinite(value):
                return str(value).replace("inf", ".inf").replace("nan", ".nan")
            case None | bool() | int() | float():
                return json.dumps(value)
            case str() | os.PathLike():
                return json.dumps(os.fspath(value), ensure_ascii=False)
            case Mapping():
                pairs = (
                    f"{self.yaml(label, _key(key))}: {self.yaml(f'{label}.{key}', item)}"
                    for key, item in value.items()
                )
                return "{" + ", ".join(pairs) + "}"
            case Sequence():
                items = (self.yaml(f"{label}[{i}]", item) for i, item in enumerate(value))
                return "[" + ", ".join(items) + "]"
        raise ArgumentError(f"{label} is a {type(value).__name__}, which cannot be a setting")

    def _new(self, label: str, extension: str) -> str:
        self._paths[label] = str(self.folder / f"argument-{len(self._paths):06}.{extension}")
        return self._paths[label]


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # not a forked worker
        shutil.rmtree(folder, ignore_errors=True)


def _key(key: Any) -> Any:
    """Return a map's key, with a cell (row, column) as "row,column"."""
    return ",".join(map(str, key)) if isinstance(key, tuple) else key


def _is_data(value: Any) -> bool:
    """Report whether a value is a table, a result with tables, or an array with axes."""
    if isinstance(value, Table) or hasattr(type(value), "tables"):
        return True
    return not isinstance(value, Mapping) and len(getattr(value, "shape", ())) > 0


def _is_file(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | Mapping) or _is_data(value)


def _needs_text(value: Any) -> bool:
    """Report whether a DataFrame has names that only a CSV header can hold."""
    names = getattr(value, "columns", None)
    return getattr(names, "nlevels", 1) > 1 or getattr(names, "has_duplicates", False)


def _columns(value: Any) -> dict[str, Any] | None:
    """Return the named columns of a table, or None for an array."""
    if isinstance(value, Mapping):
        return {str(name): column for name, column in value.items()}
    if hasattr(value, "tocoo"):  # SciPy's sparse matrices
        edges = value.tocoo()
        return {"from": edges.row, "to": edges.col, "value": edges.data}
    if hasattr(value, "to_frame") and hasattr(value, "index"):  # a Series
        value = value.to_frame(0 if value.name is None else value.name)
    names = getattr(value, "column_names", getattr(value, "columns", None))
    if names is None:
        return None
    index = _index(value.index, names) if hasattr(value, "index") else {}
    if not index and list(names) == list(range(len(names))):
        return None
    return {**index, **{str(name): value[name] for name in names}}


def _index(index: Any, names: Any) -> dict[str, Any]:
    """Return the levels of a DataFrame's index that say something its columns do not."""
    if index.names == [None]:
        return {} if np.array_equal(index, np.arange(len(index))) else {"": index}
    named = (name for name in index.names if name is not None and name not in names)
    return {str(name): index.get_level_values(name) for name in named}


def _array(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    if array.ndim == 0:
        raise TypeError(f"it is a {type(value).__name__}")
    return array.astype(float) if array.dtype.kind in "Ob" or array.dtype == "f2" else array


def _column(values: Any) -> NDArray[Any]:
    """Return a column as numbers, times or text."""
    dtype = getattr(values, "dtype", None)
    if not isinstance(dtype, np.dtype) and (kind := getattr(dtype, "kind", None)):  # pandas' own
        if kind in "iufb":
            values = values.to_numpy(dtype=float, na_value=np.nan)
        elif kind == "M":
            values = values.to_numpy(dtype="datetime64[ns]")
    array = np.asarray(values)
    return np.ascontiguousarray(array.astype(str) if array.dtype.kind in "OS" else array)


def _save_columns(path: str, columns: Mapping[str, NDArray[Any]]) -> None:
    """Write a .npy of one record, with a field for each column.

    np.save would copy the columns, and an .npz needs checksums that take longer than the writing.
    """
    fields = [(name, array.dtype.str, array.shape) for name, array in columns.items()]
    header = ascii({"descr": fields, "fortran_order": False, "shape": ()}).encode() + b"\n"
    with open(path, "wb") as file:
        file.write(npy.magic(2, 0) + len(header).to_bytes(4, "little") + header)
        for array in columns.values():
            file.write(array.reshape(-1).view(np.uint8).data)
