"""The checks that a Python peer must pass, with stand-ins for JAX and CuPy."""

import tempfile
import time
import unittest
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from comparison.peers.xla_dump import loop_is_on_device


@unittest.skipUnless(find_spec("numpy"), "this Python has no NumPy")
class AnswerTest(unittest.TestCase):
    def test_only_a_right_answer_is_given_a_time(self) -> None:
        import numpy as np
        from comparison.peers.problems import Jacobi, LinearSystem
        from comparison.peers.timing import Contenders, Tuning, measure_case

        def giving(answer: Sequence[float | Sequence[float]], iterations: int) -> list[Tuning]:
            return [Tuning(lambda: time.sleep(0.002), lambda: (np.array(answer), iterations), lambda: None)]

        class StandIn:
            def versions(self) -> dict[str, str]:
                return {}

            def jacobi(self, problem: Jacobi) -> Contenders:
                return [giving([[5]], 7), giving([[5.001]], 7), giving([[5]], 6)]

            def cg(self, system: LinearSystem) -> Contenders:
                return [giving([1, 2], 7), giving([1, 2.000001], 7), giving([1, np.nan], 7)]

        problems = {
            "loops/one": {"start": np.float32([1]), "expected": np.float32([5]), "iterations": np.float32([7])},
            "krylov/one": {"offsets": np.int32([0, 2, 3]), "columns": np.int32([0, 1, 1]), "values": [4.0, 1, 3],
                           "b": [6.0, 6], "limits": [1e-8, 1e-8, 100]},
        }
        for case, parts in problems.items():
            with self.subTest(case), tempfile.TemporaryDirectory() as root:
                Path(root, case).mkdir(parents=True)
                for part, values in parts.items():
                    np.array(values).tofile(Path(root, case, part))
                results = measure_case(StandIn(), ["right", "near", "other"], Path(root, case))
                self.assertEqual(list(results.measurements), [f"{case}/right"])
                self.assertEqual([why.partition(":")[0] for why in results.failures.values()], ["wrong answer"] * 2)


class XlaDumpTest(unittest.TestCase):
    def on_device(self, steps: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "loop.thunk_sequence.txt").write_text("000: kWhile\n")
            Path(folder, "loop.thunk_sequence_after_thunk_passes.txt").write_text(steps)
            return loop_is_on_device(Path(folder))

    def test_a_loop_is_on_the_device_only_if_a_command_buffer_holds_it(self) -> None:
        self.assertTrue(self.on_device("000: kCommandBuffer\n  000: kWhile\n"))
        self.assertFalse(self.on_device("000: kCommandBuffer\n001: kWhile\n  000: kCommandBuffer\n"))
        self.assertRaises(RuntimeError, self.on_device, "something else\n")
