"""Arithmetic on results, in which whatever depends on a failed or absent benchmark has no figure either."""

import statistics
from collections.abc import Callable, Iterable
from enum import Enum

from .results import Measurement, Results


class Gap(Enum):
    ABSENT = ""
    FAILED = "failed"


Figure = float | Gap


def combine(function: Callable[[list[float]], float], figures: Iterable[Figure]) -> Figure:
    """Gives a number only if every figure is one. A failure outranks an absence."""
    given = list(figures)
    numbers = [figure for figure in given if not isinstance(figure, Gap)]
    if Gap.FAILED in given:
        return Gap.FAILED
    return function(numbers) if numbers and len(numbers) == len(given) else Gap.ABSENT


def ratio(numerator: Figure, denominator: Figure) -> Figure:
    return combine(lambda pair: pair[0] / pair[1], [numerator, denominator])


def geometric_mean(figures: Iterable[Figure]) -> Figure:
    return combine(statistics.geometric_mean, figures)


def least(figures: Iterable[Figure]) -> Figure:
    return combine(min, figures)


def text(figure: Figure) -> str:
    """Three significant digits, or all those before the point."""
    if isinstance(figure, Gap):
        return str(figure.value)
    return f"{figure:,.0f}" if abs(figure) >= 99.95 else f"{figure:#.3g}"


class Figures:
    """Looks figures up by a suite/case and a contender. Times are in microseconds."""

    def __init__(self, results: Results) -> None:
        self.results = results

    def _find(self, case: str, contender: str, value: Callable[[Measurement], Figure]) -> Figure:
        name = f"{case}/{contender}"
        if name in self.results.failures:
            return Gap.FAILED
        return value(self.results.measurements[name]) if name in self.results.measurements else Gap.ABSENT

    def run(self, case: str, contender: str = "graphloop") -> Figure:
        return self._find(case, contender, lambda one: 1e6 * one.median)

    def counter(self, case: str, name: str, contender: str = "graphloop") -> Figure:
        return self._find(case, contender, lambda one: one.counters.get(name, Gap.ABSENT))

    def step(self, case: str, contender: str = "graphloop") -> Figure:
        return ratio(self.run(case, contender), self.counter(case, "steps", contender))

    def speed_up(self, case: str, rival: str, contender: str = "graphloop") -> Figure:
        """Of a whole run, which for a solver is the time to a solution."""
        return ratio(self.run(case, rival), self.run(case, contender))

    def billion_cells_a_second(self, case: str, contender: str = "graphloop") -> Figure:
        return ratio(ratio(self.counter(case, "cells", contender), self.step(case, contender)), 1e3)

    def times_the_bound(self, case: str) -> Figure:
        """A stencil's speed over that of moving the least that one step a pass must, as fast as a copy moves it."""
        moved = self.counter(case, "values_moved")
        copies = 1.0 if moved is Gap.ABSENT else ratio(moved, 2)
        return ratio(self.step(case, "copy"), ratio(self.step(case), copies))
