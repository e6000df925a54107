"""Reads what graphloop_bench prints and writes."""

import json
from collections import defaultdict

from .results import Measurement, Results

# Every other number in a run is a counter of the contender's.
OWN_NUMBERS = ("family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations",
               "real_time", "cpu_time")


def plain_name(name: str) -> str:
    """Without the settings that Google Benchmark appends."""
    return "/".join(name.split("/")[:3])


def read_results(text: str) -> Results:
    """Raises ValueError if the JSON is cut short."""
    output = json.loads(text)
    results = Results()
    for key, value in output["context"].items():
        if key.startswith("setup_"):
            results.setup[key.removeprefix("setup_")] = value
        elif key.startswith("left_out_"):
            results.left_out.append(value)

    microseconds: dict[str, list[float]] = defaultdict(list)
    counters: dict[str, dict[str, float]] = {}
    for run in output["benchmarks"]:
        name = plain_name(run["name"])
        if run.get("error_occurred"):
            results.failures[name] = run["error_message"]
        elif run["run_type"] == "iteration":
            microseconds[name].append(run["real_time"])
            counters[name] = {key: value for key, value in run.items()
                              if isinstance(value, float | int) and key not in OWN_NUMBERS}
    for name, times in microseconds.items():
        if name not in results.failures:
            results.measurements[name] = Measurement(tuple(time / 1e6 for time in times), counters[name])
    return results
