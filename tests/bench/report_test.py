"""The arithmetic and the text of the report, on results that are written out here."""

import json
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

from comparison.figures import Gap, text
from comparison.google_benchmark import read_results
from comparison.report import markdown
from comparison.results import Measurement, Results


def taking(microseconds: float, steps: int) -> Measurement:
    """With outliers on both sides of that median."""
    return Measurement(tuple(microseconds * scale / 1e6 for scale in (1.5, 1, 0.9)), {"steps": steps})


def rows_of(results: Results, label: str) -> list[list[str]]:
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in markdown(results).splitlines()]
    return [row[1:] for row in rows if row and row[0] == label]


def jacobi_results() -> Results:
    return Results(measurements={"loops/max_256/graphloop": taking(200, 100),
                                 "loops/max_256/host_loop": taking(1700, 100),
                                 "loops/max_256/jax": taking(4000, 100)})


def krylov_results() -> Results:
    """The speed-ups on the public matrices are 2 and 8."""
    return Results(measurements={
        "krylov/cg_a/graphloop": taking(100, 10), "krylov/cg_a/library": taking(200, 40),
        "krylov/cg_b/graphloop": taking(100, 10), "krylov/cg_b/library": taking(800, 10),
        "krylov/cg_poisson_128/graphloop": taking(100, 10), "krylov/cg_poisson_128/library": taking(9000, 10)})


class ReportTest(unittest.TestCase):
    def test_times_are_medians_for_one_iteration_and_ratios_are_over_graphloop(self) -> None:
        self.assertEqual(rows_of(jacobi_results(), "256²"), [["2.00", "17.0"], ["8.50"], ["40.0"], ["20.0"]])

    def test_a_solver_is_compared_in_time_to_a_solution(self) -> None:
        self.assertEqual(rows_of(krylov_results(), "cg_a"), [["10", "10.0", "5.00", "2.00"]])

    def test_the_geometric_mean_is_over_the_public_matrices_alone(self) -> None:
        self.assertEqual(rows_of(krylov_results(), "CG"), [["2", "4.00"]])

    def test_a_failure_is_named_and_withholds_every_figure_that_depends_on_it(self) -> None:
        results = krylov_results()
        results.merge(Results(failures={"krylov/cg_b/library": "wrong answer"}))
        self.assertIn("- krylov/cg_b/library: wrong answer", markdown(results))
        self.assertEqual(rows_of(results, "cg_b"), [["10", "10.0", "failed", "failed"]])
        self.assertEqual(rows_of(results, "CG"), [["2", "failed"]])
        self.assertNotIn("krylov/cg_b/library", results.measurements)

    def test_a_failure_in_one_repetition_discards_the_others(self) -> None:
        run = {"name": "a/b/c/repeats:3", "run_type": "iteration", "real_time": 1}
        runs = [run, run, {**run, "error_occurred": True, "error_message": "lost"}]
        results = read_results(json.dumps({"context": {}, "benchmarks": runs}))
        self.assertEqual((results.measurements, results.failures), ({}, {"a/b/c": "lost"}))

    def test_every_counter_is_kept_and_an_earlier_run_may_lack_one(self) -> None:
        run = {"name": "amg/a/set_up", "run_type": "iteration", "real_time": 1, "threads": 1, "levels": 4.0}
        results = read_results(json.dumps({"context": {}, "benchmarks": [run, run]}))
        self.assertEqual(results.measurements["amg/a/set_up"].counters, {"levels": 4})
        self.assertEqual(rows_of(results, "a"), [["0.00100"], ["4.00"]])

    def test_a_file_of_format_1_still_renders(self) -> None:
        stored = {"format": 1, "setup": {"graphloop": "0.1.0"}, "method": "As then.", "left_out": [],
                  "wall_seconds": {"loops": 2.5}, "failures": {"loops/max_256/host_loop": "wrong"},
                  "measurements": {"loops/max_256/graphloop": {
                      "median_seconds": 2e-4, "spread": 0.5, "seconds": [1e-4, 2e-4, 3e-4],
                      "counters": {"steps": 100}}}}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "results.json"
            path.write_text(json.dumps(stored))
            self.assertEqual(rows_of(Results.load(path), "256²")[0], ["2.00", "failed"])

    def test_figures_have_three_digits(self) -> None:
        self.assertEqual(list(map(text, (0.3671, 9.996, 99.96, 12048.2))), ["0.367", "10.0", "100", "12,048"])
        self.assertEqual(text(Gap.ABSENT), "")

    @unittest.skipUnless(find_spec("matplotlib"), "this Python has no matplotlib")
    def test_a_plot_is_repeatable_and_shows_neither_failures_nor_an_earlier_run(self) -> None:
        from comparison.plots import write_plots
        results = jacobi_results()
        results.merge(Results(failures={"loops/max_256/jax": "wrong answer"}))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "cg.svg").touch()
            write_plots(results, folder)
            plot = (folder / "jacobi.svg").read_text()
            write_plots(results, folder)
            self.assertEqual([path.read_text() for path in folder.iterdir()], [plot])
        self.assertIn("host loop", plot)
        self.assertNotIn("JAX", plot)
