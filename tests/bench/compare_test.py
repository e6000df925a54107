"""bench/compare.py and the harness together, on the suites of sample_suites.cpp."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from comparison.results import Results

COMMAND = Path(__file__).resolve().parents[2] / "bench" / "compare.py"


class CompareTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.bin = Path(folder.name)
        (self.bin / "graphloop_bench").symlink_to(os.environ["SAMPLE_BENCH"])
        self.output = self.bin / "report"

    def compare(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """With -S, Python finds no matplotlib, which is slow to load."""
        return subprocess.run(
            [sys.executable, "-BS", COMMAND, "--bin", self.bin, "--output", self.output, *arguments],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1", "GRAPHLOOP_TEST_DATA": ""}, capture_output=True, text=True)

    def results(self) -> Results:
        return Results.load(self.output / "results.json")

    def test_a_sound_run_reports_its_repetitions_and_what_it_left_out(self) -> None:
        process = self.compare("sound", "--filter", "right")
        self.assertEqual(process.returncode, 0, process.stderr)
        measurement = self.results().measurements["sound/sum/right"]
        self.assertEqual((len(measurement.seconds), measurement.counters), (5, {"steps": 4}))
        self.assertIn("graphloop", self.results().setup)
        self.assertIn("The large sum: GRAPHLOOP_TEST_DATA is not set", process.stdout)
        self.assertIn("do not match `right`", process.stdout)

    def test_every_kind_of_failure_is_named_and_spares_the_other_benchmarks(self) -> None:
        process = self.compare("dying", "faulty", "sound")
        self.assertEqual(process.returncode, 1)
        self.assertEqual(self.results().failures, {"dying/sum/exiting": "its process ended with status 9",
                                                   "faulty/sum/wrong": "wrong answer: the total is 3",
                                                   "faulty/sum/throwing": "out of order",
                                                   "faulty/unmade/right": "no such file"})
        self.assertEqual(list(self.results().measurements), ["faulty/sum/right", "sound/sum/right"])
        self.assertIn("FAILED faulty/sum/wrong", process.stderr)

    def test_the_json_alone_gives_the_same_report_and_status(self) -> None:
        first = self.compare("faulty")
        again = self.compare("--render", self.output / "results.json")
        self.assertEqual((again.returncode, again.stdout), (1, first.stdout))
        self.assertEqual((self.output / "report.md").read_text() + "\n", first.stdout)

    def test_what_cannot_run_is_refused_before_anything_is_written(self) -> None:
        for arguments, status, message in [
            (["sound", "on_gpu"], 3, "need an NVIDIA GPU"),
            (["sounds"], 2, "The suites are: dying faulty on_gpu sound"),
            (["sound", "--filter", "nothing"], 2, "nothing"),
            (["sound", "--python", "/no/python"], 2, "/no/python"),
            (["sound", "--bin", "/no/folder"], 2, "/no/folder"),
            (["sound", "--output", "/dev/null/report"], 2, "/dev/null/report"),
            (["--render", str(COMMAND)], 2, "does not hold the results of a run"),
        ]:
            with self.subTest(arguments):
                process = self.compare(*arguments)
                self.assertEqual(process.returncode, status)
                self.assertIn(message, process.stderr)
                self.assertFalse(self.output.exists())
