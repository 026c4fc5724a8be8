"""The clock that every peer script shares."""

import statistics
import time
from collections.abc import Callable


def median_ms(call: Callable[[], object], budget: float = 2.0) -> float:
    """Median duration of calls made for `budget` seconds, at least five, after a warm-up."""
    call()
    durations: list[float] = []
    deadline = time.perf_counter() + budget
    while len(durations) < 5 or time.perf_counter() < deadline:
        before = time.perf_counter()
        call()
        durations.append(time.perf_counter() - before)
    return 1e3 * statistics.median(durations)
