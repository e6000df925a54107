"""Runs each suite and each peer in a process of its own, one at a time, so that none can spoil another."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from .google_benchmark import plain_name, read_results
from .peers import PEERS
from .results import Results

NO_GPU = 3
EVERYTHING = "."


class Refusal(Exception):
    """Nothing can be run."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Plan:
    program: Path
    filter: str
    benchmarks: dict[str, list[str]]
    """The names in each suite."""
    peer_python: str | None


def make_plan(folder: Path, suites: Sequence[str], name_filter: str, peer_python: str | None) -> Plan:
    program = folder.resolve() / "graphloop_bench"
    if not program.is_file():
        raise Refusal(f"{program} does not exist. scripts/bench builds it.")
    if peer_python and not shutil.which(peer_python):
        raise Refusal(f"{peer_python} is not a program, so it cannot run the peers.")
    listing = subprocess.run([program, *suites, f"--benchmark_filter={name_filter}", "--benchmark_list_tests"],
                             capture_output=True, text=True)
    if listing.returncode:
        raise Refusal(listing.stderr.strip(), NO_GPU if listing.returncode == NO_GPU else 2)
    benchmarks: dict[str, list[str]] = {}
    for name in listing.stdout.split():
        benchmarks.setdefault(name.partition("/")[0], []).append(plain_name(name))
    return Plan(program, name_filter, benchmarks, peer_python)


def ending(process: subprocess.CompletedProcess[str]) -> str:
    how = f"signal {-process.returncode}" if process.returncode < 0 else f"status {process.returncode}"
    return ": ".join([f"its process ended with {how}", *process.stderr.strip().splitlines()[-1:]])


def run_suite(plan: Plan, suite: str, scratch: Path) -> Results:
    output = scratch / f"{suite}.json"
    sharing = {"GRAPHLOOP_BENCH_PROBLEMS": str(scratch / "problems")} if plan.peer_python else {}
    # As JSON, the context goes to standard output, which leaves standard error to the errors.
    options = [f"--benchmark_filter={plan.filter}", f"--benchmark_out={output}", "--benchmark_format=json"]
    process = subprocess.run([plan.program, suite, *options], env=os.environ | sharing, capture_output=True, text=True)
    try:
        results = read_results(output.read_text())
    except (OSError, ValueError):
        results = Results()
    for name in plan.benchmarks[suite]:
        if name not in results.measurements:
            results.failures.setdefault(name, ending(process))
    if process.returncode and not results.failures:
        results.failures[suite] = ending(process)
    return results


def run_peer(python: str, peer: str, scratch: Path) -> Results:
    output = scratch / f"{peer}.json"
    search_path = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parents[1]), os.getenv("PYTHONPATH")]))
    process = subprocess.run([python, "-m", "comparison.peers", peer, scratch / "problems", output],
                             env=os.environ | {"PYTHONPATH": search_path}, capture_output=True, text=True)
    results = Results.load(output) if output.exists() else Results()
    if process.returncode:
        results.failures[peer] = ending(process)
    return results


def describe_machine() -> Results:
    setup = {"date": datetime.now(timezone.utc).strftime("%Y-%m-%d")}
    if shutil.which("nvidia-smi"):
        query = subprocess.run(["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"],
                               capture_output=True, text=True)
        if query.returncode == 0 and query.stdout.strip():
            setup["driver"] = query.stdout.split()[0]
    return Results(setup)


def with_progress(name: str, run_part: Callable[[], Results]) -> Results:
    print(f"{name:14}", end="", file=sys.stderr, flush=True)
    start = time.perf_counter()
    results = run_part()
    seconds = results.wall_seconds[name] = round(time.perf_counter() - start, 1)
    print(f"{len(results.measurements):4} passed, {len(results.failures)} failed, {seconds} s", file=sys.stderr)
    return results


def run(plan: Plan) -> Iterator[Results]:
    """Yields each part's results as it ends. The peers solve the problems that the suites have left for them."""
    yield describe_machine()
    if plan.filter != EVERYTHING:
        yield Results(left_out=[f"Benchmarks that do not match `{plan.filter}`"])
    with tempfile.TemporaryDirectory(prefix="graphloop-bench-") as folder:
        scratch = Path(folder)
        for suite in plan.benchmarks:
            yield with_progress(suite, partial(run_suite, plan, suite, scratch))
        if plan.peer_python and (scratch / "problems").exists():
            for peer in PEERS:
                yield with_progress(peer, partial(run_peer, plan.peer_python, peer, scratch))
