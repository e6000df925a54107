"""The problems that the suites share, with the same checks of an answer."""

from dataclasses import dataclass
from math import isqrt
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class WrongAnswer(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(f"wrong answer: {reason}")


@dataclass(frozen=True)
class Jacobi:
    """Each inner cell becomes 0.25 * (north + south + west + east), summed in that order.

    The loop ends when the largest change is under the tolerance. That is zero, so every test is made and none ends it.
    """

    start: NDArray[np.float32]
    expected: NDArray[np.float32]
    iterations: int
    tolerance: float = 0

    @staticmethod
    def load(folder: Path) -> "Jacobi":
        start, expected, iterations = (np.fromfile(folder / part, np.float32)
                                       for part in ("start", "expected", "iterations"))
        side = isqrt(start.size)
        return Jacobi(start.reshape(side, side), expected.reshape(side, side), int(iterations[0]))

    def check(self, field: NDArray[np.float32], iterations: int) -> None:
        if iterations != self.iterations:
            raise WrongAnswer(f"it took {iterations} iterations, not {self.iterations}")
        if not np.array_equal(field, self.expected):
            raise WrongAnswer("the field differs from the stream back end's")


@dataclass(frozen=True)
class LinearSystem:
    """Ax = b with A in CSR. CG starts from zero, and ends once |b - Ax| <= tolerance * |b| for the true residual."""

    offsets: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: NDArray[np.float64]
    b: NDArray[np.float64]
    tolerance: float
    accepted_residual: float
    max_iterations: int

    @staticmethod
    def load(folder: Path) -> "LinearSystem":
        offsets, columns = (np.fromfile(folder / part, np.int32) for part in ("offsets", "columns"))
        values, b, limits = (np.fromfile(folder / part, np.float64) for part in ("values", "b", "limits"))
        return LinearSystem(offsets, columns, values, b, float(limits[0]), float(limits[1]), int(limits[2]))

    def padded_rows(self) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The columns and values in ELLPACK form: entry k of every row is in line k, and zeros fill short rows."""
        lengths = np.diff(self.offsets)
        slots = np.arange(lengths.max())[:, None]
        entries = self.offsets[:-1] + np.minimum(slots, lengths - 1)
        return self.columns[entries], np.where(slots < lengths, self.values[entries], 0)

    def check(self, x: NDArray[np.float64], _iterations: int) -> None:
        product = np.add.reduceat(self.values * x[self.columns], self.offsets[:-1])
        if not np.linalg.norm(self.b - product) <= self.accepted_residual * np.linalg.norm(self.b):
            raise WrongAnswer("the residual is too large")
