"""Times a peer by the method of bench/support/harness.cpp."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from ..results import Measurement, Results
from .problems import Jacobi, LinearSystem

REPETITION_SECONDS = 0.01
LONG_RUN_SECONDS = 0.5


@dataclass(frozen=True)
class Tuning:
    run: Callable[[], None]
    """Solves the problem, and waits."""
    result: Callable[[], tuple[NDArray[Any], int]]
    """The latest run's answer on the host, and its iterations."""
    reset: Callable[[], None]
    """Restores the input before every run, and is not timed."""


Contenders = list[list[Tuning]]
"""The tunings of each contender, in the order of PEERS."""


class Peer(Protocol):
    def versions(self) -> dict[str, str]: ...
    def jacobi(self, problem: Jacobi) -> Contenders: ...
    def cg(self, system: LinearSystem) -> Contenders: ...


class Unavailable(Exception):
    """The library is installed, but cannot use a GPU."""


def seconds_of(tuning: Tuning) -> float:
    tuning.reset()
    start = time.perf_counter()
    tuning.run()
    return time.perf_counter() - start


def mean_seconds(tuning: Tuning) -> float:
    times = [seconds_of(tuning)]
    while sum(times) < REPETITION_SECONDS:
        times.append(seconds_of(tuning))
    return sum(times) / len(times)


def trial_seconds(tuning: Tuning) -> float:
    """The first run also loads kernels, which matters only if it is short."""
    first = seconds_of(tuning)
    return first if first > LONG_RUN_SECONDS else mean_seconds(tuning)


def measure(tunings: Sequence[Tuning], check: Callable[[NDArray[Any], int], None]) -> Measurement:
    fastest = min(tunings, key=trial_seconds)
    first = mean_seconds(fastest)
    answer, iterations = fastest.result()
    check(answer, iterations)
    others = [mean_seconds(fastest) for _ in range(2 if first > LONG_RUN_SECONDS else 4)]
    return Measurement((first, *others), {"steps": iterations})


def reason(error: Exception) -> str:
    return str(error).partition("\n")[0] or repr(error)


def measure_case(peer: Peer, contenders: Sequence[str], folder: Path) -> Results:
    """The folder's path ends in suite/case."""
    names = [f"{folder.parent.name}/{folder.name}/{contender}" for contender in contenders]
    problem: Jacobi | LinearSystem
    try:
        problem = Jacobi.load(folder) if folder.parent.name == "loops" else LinearSystem.load(folder)
        prepared = peer.jacobi(problem) if isinstance(problem, Jacobi) else peer.cg(problem)
    except Exception as error:
        return Results(failures=dict.fromkeys(names, reason(error)))
    results = Results()
    for name, tunings in zip(names, prepared, strict=True):
        try:
            results.measurements[name] = measure(tunings, problem.check)
        except Exception as error:
            results.failures[name] = reason(error)
    return results
