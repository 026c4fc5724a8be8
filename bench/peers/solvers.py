"""Solve one of Caliber's problems with SciPy or POT, and compare the answers."""

import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Problem = Mapping[str, NDArray[Any]]


def first_exit(problem: Problem) -> dict[str, float]:
    """Time the same job as Caliber's, from the walk to the controlled walk.

    The options of the factorisation are those that suit a symmetric matrix.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import breadth_first_order
    from scipy.sparse.linalg import splu

    walk = sparse.csr_array((problem["weight"], problem["to"], problem["start"]))
    start = time.perf_counter()
    inner = np.sort(breadth_first_order(walk, 0, return_predecessors=False)[1:])
    rows = walk[inner]
    matrix = (np.exp(problem["cost"][0]) * sparse.eye_array(len(inner)) - rows[:, inner]).tocsc()
    into_exit = rows[:, [0]].toarray().ravel()

    assembled = time.perf_counter()
    factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    z = np.ones(walk.shape[0])
    z[inner] = factors.solve(into_exit)
    solved = time.perf_counter()

    rows.data *= z[rows.indices] / np.repeat(rows @ z, np.diff(rows.indptr))
    cost_to_go = -np.log(z[inner])
    return {
        "seconds": time.perf_counter() - start,
        "splu": solved - assembled,
        "largest": cost_to_go.max(),
        "difference": np.abs(cost_to_go - problem["answer"][inner]).max(),
    }


def transport(problem: Problem, method: str) -> dict[str, float]:
    """Time only the iteration, given the matrix of costs."""
    import ot

    noise, tolerance, penalty = problem["settings"]
    cost = ot.dist(problem["x"].reshape(-1, 2), problem["y"].reshape(-1, 2)) / 2
    a, b = map(ot.unif, cost.shape)

    # The logarithmic form makes the same iterations far more slowly, so it is cut short.
    limit = 50 if method == "sinkhorn_log" else 100_000
    before = time.perf_counter()
    if penalty:
        coupling, log = ot.sinkhorn_unbalanced(
            a, b, cost, noise, penalty, numItermax=limit, stopThr=tolerance, log=True
        )
    else:
        coupling, log = ot.sinkhorn(
            a, b, cost, noise, method, limit, tolerance, log=True, warn=False
        )
    seconds = time.perf_counter() - before
    ours = np.exp(problem["f"][:, None] + problem["g"] - cost / noise)
    return {
        "seconds": seconds,
        "iterations": len(log["err"]) if penalty else log["niter"] + 1,
        "error": log["err"][-1],
        "difference": np.abs(coupling - ours).sum(),
    }


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    arrays = {f.stem: np.fromfile(f, f"<{f.suffix[1:] or 'f8'}") for f in Path(folder).iterdir()}
    print(json.dumps(first_exit(arrays) if name == "exit" else transport(arrays, name)))
