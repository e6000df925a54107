"""What a run measured, and its JSON file."""

import json
import statistics
from dataclasses import dataclass, field
from pathlib import Path

FORMAT = 1

METHOD = (
    "Times are by the host's clock, from launch to the end of the wait, after a warm-up and with the input on the "
    "device. Each is the median of 5 repetitions, or 3 where a run is long, and a repetition is the mean of enough "
    "runs to fill 10 ms. A contender with several tunings is timed in its fastest. Every contender's answer is checked "
    "after a timed run, and one that fails has no figure."
)


@dataclass(frozen=True)
class Measurement:
    seconds: tuple[float, ...]
    """The time of a run, in each repetition."""
    counters: dict[str, float] = field(default_factory=dict)
    """`steps` is how many iterations, or the like, a run takes."""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def spread(self) -> float:
        """The standard deviation over the mean."""
        return statistics.stdev(self.seconds) / statistics.mean(self.seconds)


@dataclass
class Results:
    """Measurements and failures go by the name suite/case/contender, and no name is in both."""

    setup: dict[str, str] = field(default_factory=dict)
    method: str = METHOD
    left_out: list[str] = field(default_factory=list)
    wall_seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    measurements: dict[str, Measurement] = field(default_factory=dict)

    def merge(self, other: "Results") -> None:
        self.setup |= other.setup
        self.left_out += [note for note in other.left_out if note not in self.left_out]
        self.wall_seconds |= other.wall_seconds
        self.failures |= other.failures
        self.measurements = {
            name: one for name, one in (self.measurements | other.measurements).items() if name not in self.failures
        }

    def cases(self, suite: str) -> list[str]:
        """As suite/case, whether they passed or failed."""
        names = [*self.measurements, *self.failures]
        return list(dict.fromkeys(name.rpartition("/")[0] for name in names if name.startswith(suite + "/")))

    def save(self, path: Path) -> None:
        measurements = {
            name: {"median_seconds": one.median, "spread": one.spread, "seconds": one.seconds, "counters": one.counters}
            for name, one in self.measurements.items()
        }
        path.write_text(json.dumps({"format": FORMAT, **vars(self), "measurements": measurements}, indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        """Raises ValueError unless `save` wrote the file."""
        try:
            stored = json.loads(path.read_text())
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']}, not {FORMAT}")
            measurements = {name: Measurement(tuple(one["seconds"]), one["counters"])
                            for name, one in stored["measurements"].items()}
            return Results(stored["setup"], stored["method"], stored["left_out"], stored["wall_seconds"],
                           stored["failures"], measurements)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} does not hold the results of a run: {error!r}") from error
