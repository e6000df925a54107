#!/usr/bin/env python3
"""Runs graphloop's benchmarks and their Python peers, and writes results.json, report.md and plots.

Exits with 1 if a benchmark fails or gives a wrong answer, 2 for bad usage, and 3 if there is no GPU.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from comparison import running
from comparison.report import markdown
from comparison.results import Results


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE",
                        help="loops, ports, lifecycle, stencil, krylov, amg, multigrid, pressure, applications, mpi "
                             "or io; default: all")
    parser.add_argument("--bin", type=Path, metavar="FOLDER", help="where graphloop_bench is")
    parser.add_argument("--output", type=Path, metavar="FOLDER", required=True, help="where to write")
    parser.add_argument("--filter", metavar="REGEX", default=running.EVERYTHING,
                        help="run only the C++ benchmarks whose suite/case/contender matches, and their peers")
    parser.add_argument("--python", metavar="PROGRAM", default=sys.executable,
                        help="the Python that has JAX and CuPy (default: this one)")
    parser.add_argument("--no-peers", action="store_true", help="leave out JAX and CuPy")
    parser.add_argument("--render", type=Path, metavar="JSON", help="run nothing, and report on these results")
    arguments = parser.parse_args()
    if not arguments.bin and not arguments.render:
        parser.error("give --bin to run the benchmarks, or --render to report on an earlier run")
    return arguments


def obtain_results(arguments: argparse.Namespace) -> Results:
    output: Path = arguments.output
    if arguments.render:
        results = Results.load(arguments.render)
        output.mkdir(parents=True, exist_ok=True)
        return results
    plan = running.make_plan(arguments.bin, arguments.suites, arguments.filter,
                             None if arguments.no_peers else arguments.python)
    output.mkdir(parents=True, exist_ok=True)
    (output / "report.md").write_text("This run was interrupted. What it finished is in results.json.\n")
    results = Results()
    for part in running.run(plan):
        results.merge(part)
        results.save(output / "results.json")
    return results


def write_report(results: Results, output: Path) -> None:
    text = markdown(results)
    (output / "report.md").write_text(text, encoding="utf-8")
    print(text)
    if find_spec("matplotlib"):
        from comparison.plots import write_plots
        write_plots(results, output)
    else:
        print("There are no plots, because this Python has no matplotlib.", file=sys.stderr)
    print(f"The report is in {output}", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    try:
        results = obtain_results(arguments)
        write_report(results, arguments.output)
    except running.Refusal as refusal:
        print(refusal, file=sys.stderr)
        return refusal.status
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    for name, reason in results.failures.items():
        print(f"FAILED {name}: {reason}", file=sys.stderr)
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
