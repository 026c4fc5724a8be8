"""Time trackpy from a file of tracks to each track's MSD, without its imports.

Prints JSON: "ms", the better of two runs (or one that is slow), and each value
under "TRACK LAG".
"""

import json
import math
import sys
import time

import pandas as pd
import trackpy as tp


def main(path: str) -> None:
    best = math.inf
    for _ in range(2):
        start = time.perf_counter()
        curves = tp.imsd(pd.read_csv(path), mpp=1, fps=1, max_lagtime=100)
        best = min(best, time.perf_counter() - start)
        if best > 3:
            break
    figures = {
        f"{track} {lag:g}": float(value) for (lag, track), value in curves.stack().dropna().items()
    }
    json.dump({"ms": 1e3 * best, **figures}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
