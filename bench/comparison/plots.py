"""SVG plots with no background, in colours that show on light and dark pages. The same results give the same bytes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from .figures import Figure, Figures, Gap, least, text
from .labels import CONTENDERS, JACOBI_SIDES, LARGE_STENCILS, POISSON_SIDES
from .results import Results

# Each has a contrast of at least 3 against both white and GitHub's dark page.
INK, GREEN, RED, BLUE, PURPLE, AMBER = "#768390", "#2da44e", "#e5534b", "#3b8eea", "#a371f7", "#bf8700"

STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "graphloop",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.titlepad": 12,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    **{f"{part}color": INK for part in ("text.", "axes.edge", "axes.label", "xtick.", "ytick.", "grid.")},
}


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    marker: str
    dashes: str = "-"
    width: float = 1.5


LINES = {
    "graphloop": Line(CONTENDERS["graphloop"], GREEN, "o", width=3),
    "relax_until": Line("graphloop's relax_until", GREEN, "o", "--", 3),
    "cooperative": Line("Hand-tuned cooperative kernel", BLUE, "*", "--"),
    "host_loop": Line("Hand-tuned host loop", RED, "s"),
    "library": Line(CONTENDERS["library"], RED, "s"),
    "while_node": Line("Hand-tuned WHILE node", BLUE, "D"),
    "jax": Line(CONTENDERS["jax"], PURPLE, "^"),
    "jax_while": Line("JAX, WHILE command buffer", PURPLE, "v", "--"),
    "unrolled": Line("JAX, unrolled by hand", PURPLE, "x", "-."),
    "cupy": Line(CONTENDERS["cupy"], AMBER, "P"),
    "floor": Line("Flat graph, which cannot stop", INK, "_", ":", 2),
}


def draw_times(axes: Axes, ticks: Mapping[int, str], series: Mapping[str, list[Figure]]) -> bool:
    """Microseconds at each tick, with a break wherever one has no figure. Returns whether there was any."""
    numbers = {name: [math.nan if isinstance(time, Gap) else time for time in times] for name, times in series.items()}
    first = {name: next(time for time in times if not math.isnan(time))
             for name, times in numbers.items() if not all(map(math.isnan, times))}
    if not first:
        return False
    for name in sorted(first, key=first.__getitem__, reverse=True):
        line = LINES[name]
        axes.plot(list(ticks), numbers[name], label=line.label, color=line.colour, marker=line.marker,
                  linestyle=line.dashes, linewidth=line.width, markersize=3.5 + line.width, zorder=2 + line.width)
    axes.set(xscale="log", yscale="log", ylabel="Microseconds an iteration (lower is better)")
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), labelcolor="linecolor", labelspacing=1.1, handlelength=2.6)
    return True


def series_of(of: Figures, cases: list[str]) -> dict[str, list[Figure]]:
    """A line that stands for several contenders shows the fastest at each size."""
    several = {"floor": ["flat_graph", "flat_graph_early"], "unrolled": ["jax_unrolled", "jax_while_unrolled"]}
    return {line: [least(of.step(case, name) for name in several.get(line, [line])) for case in cases]
            for line in LINES}


def draw_jacobi(axes: Axes, of: Figures) -> bool:
    series = series_of(of, [f"loops/max_{side}" for side in JACOBI_SIDES])
    axes.set(xlabel="Grid", title="Jacobi in float, with a stop test in every iteration")
    return draw_times(axes, {side: f"{side}²" for side in JACOBI_SIDES}, series)


def draw_cg(axes: Axes, of: Figures) -> bool:
    series = series_of(of, [f"krylov/cg_poisson_{side}" for side in POISSON_SIDES])
    axes.set(xlabel="Rows", title="CG in double on Poisson matrices")
    return draw_times(axes, {side * side: f"{side * side:,}" for side in POISSON_SIDES}, series)


def draw_stencils(axes: Axes, of: Figures) -> bool:
    speeds = {label: of.times_the_bound(case) for case, label in LARGE_STENCILS.items()}
    known = {label: speed for label, speed in speeds.items() if not isinstance(speed, Gap)}
    bars = axes.barh(list(known), list(known.values()), color=GREEN, height=0.6)
    axes.bar_label(bars, [text(speed) for speed in known.values()], label_type="center", color="white")
    axes.axvline(1, color=INK, linestyle=":", linewidth=2, zorder=0)
    axes.invert_yaxis()
    axes.set(xlabel="Times the memory bound of one step a pass (higher is better)", title="Stencils")
    return bool(known)


def write_plots(results: Results, folder: Path) -> None:
    """Removes an earlier run's plot if these results have nothing for it."""
    for name, draw in {"jacobi": draw_jacobi, "cg": draw_cg, "stencils": draw_stencils}.items():
        path = folder / f"{name}.svg"
        path.unlink(missing_ok=True)
        with matplotlib.style.context(STYLE, after_reset=True):
            canvas = Canvas(figsize=(9, 4.4), layout="constrained")
            axes = canvas.subplots()
            if draw(axes, Figures(results)):
                axes.set_title(f"{axes.get_title('left')}: {results.setup.get('card', 'unknown card')}")
                canvas.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
