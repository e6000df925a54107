"""The report in Markdown: which tables there are, and which figures go in each."""

import statistics
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from .figures import Figure, Figures, Gap, geometric_mean, least, ratio
from .labels import CONTENDERS, JACOBI_SIDES, LARGE_STENCILS, POISSON_SIDES, PORTS, SHAPES
from .peers import PEERS
from .results import Results
from .tables import Cell, case_table, table

Columns = dict[str, Callable[[str], Cell]]

LOSSES = "Each rival's time over graphloop's. Under 1, graphloop loses:"
CAN_STOP = ["host_loop", "host_loop_16", "while_node", "cooperative"]
HAND_WRITTEN = [*CAN_STOP, "flat_graph", "flat_graph_early"]
IN_PYTHON = [contender for contenders in PEERS.values() for contender in contenders]


def count(of: Figures, case: str, name: str = "steps") -> Cell:
    figure = of.counter(case, name)
    return figure if isinstance(figure, Gap) else round(figure)


def milliseconds(of: Figures, case: str, contender: str = "graphloop") -> Figure:
    return ratio(of.run(case, contender), 1e3)


def step_columns(of: Figures, contenders: Iterable[str]) -> Columns:
    return {CONTENDERS[name]: partial(of.step, contender=name) for name in contenders}


def speed_up_columns(of: Figures, rivals: Iterable[str]) -> Columns:
    return {CONTENDERS[name]: partial(of.speed_up, rival=name) for name in rivals}


def by_own_name(cases: Iterable[str]) -> dict[str, str]:
    return {case: case.partition("/")[2] for case in cases}


def loops(of: Figures) -> Iterator[str]:
    best: Columns = {"Best hand-written": lambda case: least(of.speed_up(case, rival) for rival in HAND_WRITTEN)}
    for norm, title in {"max": "max", "l2": "L2"}.items():
        grids = {f"loops/{norm}_{side}": f"{side}²" for side in JACOBI_SIDES}
        yield case_table(f"Jacobi with the {title} norm, in microseconds an iteration:", "Grid", grids,
                         step_columns(of, ["relax_until", "graphloop", *HAND_WRITTEN]))
        yield case_table(LOSSES, "Grid", grids, speed_up_columns(of, HAND_WRITTEN) | best)
        yield case_table("Each rival's time over that of `relax_until`:", "Grid", grids, {
            "Host loop": partial(of.speed_up, rival="host_loop", contender="relax_until"),
            "Best that can stop": lambda case: least(of.speed_up(case, rival, "relax_until") for rival in CAN_STOP),
        })
        yield case_table("The same loop in Python, in microseconds an iteration:", "Grid", grids,
                         step_columns(of, IN_PYTHON))
        yield case_table(LOSSES, "Grid", grids, speed_up_columns(of, IN_PYTHON))

    stops = {f"loops/stop_{count}": f"{count}" for count in (3, 20, 21, 101)}
    yield case_table("A short solve at 256², in microseconds for all of it:", "Iterations", stops,
                     {CONTENDERS[name]: partial(of.run, contender=name) for name in ("relax_until", "graphloop")})

    def against(own: Figure, other: Figure) -> list[Cell]:
        return [own, other, ratio(own, other)]

    small = partial(of.step, "loops/max_256")
    spinning, relaxing = partial(of.step, "loops/concurrent_spin"), partial(of.step, "loops/concurrent_jacobi")
    program = partial(of.run, "loops/program")
    yield table("Your own kernels and the cost of features, in microseconds, at 256² unless a row says otherwise:",
                ["Case / what it is set against", "Case", "Against", "Ratio"], {
        "Own kernel in a `repeat` / flat graph": against(small("own_kernel"), small("flat_graph")),
        "The same, both with dependent launch": against(small("own_kernel_early"), small("flat_graph_early")),
        "Own kernel with the guard / WHILE node": against(small("guarded_kernel"), small("while_node")),
        "With / without progress and cancellation": against(small("graphloop"), small("unwatched")),
        "16 loops / 1 loop of a 10 us kernel": against(spinning("loops_16"), spinning("loops_1")),
        "16 loops / 1 loop of Jacobi at 64²": against(relaxing("loops_16"), relaxing("loops_1")),
        "Rebinding / building the program": against(program("rebind"), program("build")),
    })


def ports(of: Figures) -> Iterator[str]:
    rivals = ["host_loop", "while_node"]
    yield case_table("The very same kernels in each loop, in microseconds an iteration:", "Port", PORTS,
                     {"Iterations": partial(count, of), **step_columns(of, ["graphloop", "unswitched", *rivals])})
    yield case_table(LOSSES, "Port", PORTS, speed_up_columns(of, rivals))
    yield case_table("Rebinding, in microseconds:", "Case", {"ports/rebind": "The field of the first port"},
                     {CONTENDERS[name]: partial(of.run, contender=name) for name in ("graphloop", "unswitched")})
    stars = {f"ports/star_{radius}": f"{radius}" for radius in range(1, 5)}
    yield case_table("A star stencil on 384³ floats as a `for_each`, in microseconds a sweep:", "Radius", stars,
                     step_columns(of, ["graphloop", "naive"]) | {"Speed-up": partial(of.speed_up, rival="naive")})


def lifecycle(of: Figures) -> Iterator[str]:
    solve = {"lifecycle/solve_900": "`Cg::solve` on 900 rows"}
    yield case_table("A whole solve, with its set-up and teardown, in milliseconds:", "Case", solve, {
        "Alone": partial(milliseconds, of, contender="alone"),
        "Beside another context's long run": partial(milliseconds, of, contender="beside"),
    })
    shapes = {"lifecycle/build_loops": "In a row", "lifecycle/build_branches": "Each in a `when`",
              "lifecycle/build_strands": "Each a branch of `concurrently`"}
    yield case_table("Building a program of so many loops, in milliseconds:", "Loops", shapes,
                     {count: partial(milliseconds, of, contender=count) for count in ("30", "300", "3000")})


def stencils(of: Figures) -> Iterator[str]:
    yield case_table("In billion cells a second:", "Case", LARGE_STENCILS, {
        "graphloop": of.billion_cells_a_second,
        "A copy": partial(of.billion_cells_a_second, contender="copy"),
        "Times the one-step bound": of.times_the_bound,
    })
    yield case_table("Heat in float on 30 million cells:", "Shape", SHAPES, {
        "Microseconds a step": of.step,
        "Over the cube": lambda case: ratio(of.step(case), of.step("stencil/shape_cube")),
    })
    grids = {f"stencil/heat_{side}": f"{side}²" for side in (256, 1024)}
    yield case_table("Heat in float, in microseconds a step:", "Grid", grids,
                     step_columns(of, ["graphloop", "flat_graph"])
                     | {"Speed-up": partial(of.speed_up, rival="flat_graph")})


def krylov(of: Figures) -> Iterator[str]:
    rivals = ["library", *IN_PYTHON]
    poisson = {f"krylov/cg_poisson_{side}": f"{side * side:,}" for side in POISSON_SIDES}
    yield case_table("CG on Poisson matrices, in microseconds an iteration:", "Rows", poisson,
                     step_columns(of, ["graphloop", *rivals]))
    yield case_table("Each rival's time to a solution over graphloop's:", "Rows", poisson, speed_up_columns(of, rivals))

    cases = sorted(of.results.cases("krylov"))
    public = {method: [case for case in cases if case.startswith(f"krylov/{method.lower()}_")
                       and "poisson" not in case and "helmholtz" not in case]
              for method in ("CG", "MINRES", "BiCGSTAB", "GMRES")}
    yield table("Public matrices against cuSPARSE and cuBLAS, in time to a solution:",
                ["Method", "Solves", "Geometric mean of the speed-ups"],
                {method: [len(group), geometric_mean(of.speed_up(case, "library") for case in group)]
                 for method, group in public.items() if group})

    both = step_columns(of, ["graphloop", "library"]) | {"Speed-up": partial(of.speed_up, rival="library")}
    products = [case for case in cases if case.startswith("krylov/product_")]
    solves = [case for case in cases if case not in products]
    yield case_table("Every solve, in microseconds an iteration. The speed-up is in time to a solution:", "Case",
                     by_own_name(solves), {"Iterations": partial(count, of), **both})
    yield case_table("The sparse product alone, in microseconds:", "Case", by_own_name(products), both)


def amg(of: Figures) -> Iterator[str]:
    cases = by_own_name(of.results.cases("amg"))
    parts = {"Set-up": "set_up", "Refresh": "refresh", "Solve": "graphloop", "Solve, in float": "in_float",
             "Best other": "best_other"}
    columns: Columns = {"Iterations": partial(count, of)}
    columns |= {title: partial(milliseconds, of, contender=part) for title, part in parts.items()}
    yield case_table("In double, to a relative residual of 1e-8, in milliseconds:", "Matrix", cases, columns)
    facts = {"Levels": "levels", "Operator complexity": "operator_complexity", "Peak memory over the matrix": "memory"}
    yield case_table("The hierarchies:", "Matrix", cases,
                     {title: partial(of.counter, name=name, contender="set_up") for title, name in facts.items()})


def multigrid(of: Figures) -> Iterator[str]:
    grids = {f"multigrid/cycles_2d_{side}": f"{side}²" for side in (255, 1023, 4095, 8190, 8191)}
    grids |= {"multigrid/cycles_3d_255": "255³", "multigrid/cg_2d_1023": "1023², as CG's preconditioner"}
    yield case_table("In double, to a relative residual of 1e-8:", "Grid", grids, {
        "Iterations": partial(count, of),
        "Graph, ms": partial(milliseconds, of),
        "Stream, ms": partial(milliseconds, of, contender="stream"),
        "Stream / graph": partial(of.speed_up, rival="stream"),
    })


def pressure(of: Figures) -> Iterator[str]:
    solves = [case for case in of.results.cases("pressure") if case != "pressure/cavity"]
    yield case_table("In double, to a relative residual of 1e-8, with the levels built from k:", "Case",
                     by_own_name(solves), {"Iterations": partial(count, of), "Milliseconds": partial(milliseconds, of)})
    drivers = {"One launch": "graphloop", "A graph for each step": "graph_a_step", "A host loop": "stream"}
    yield table("The cavity at 256²:", ["Driven by", "Microseconds a time step", "Times one launch"],
                {title: [of.step("pressure/cavity", driver), of.speed_up("pressure/cavity", driver)]
                 for title, driver in drivers.items()})


def applications(of: Figures) -> Iterator[str]:
    cases = by_own_name(of.results.cases("applications"))
    rivals = {"Stream": "stream", "Plain": "plain", "Merging": "merging"}
    columns: Columns = {"Graph, ms": partial(milliseconds, of)}
    columns |= {f"{title}, ms": partial(milliseconds, of, contender=rival) for title, rival in rivals.items()}
    columns |= {f"{title} / graph": partial(of.speed_up, rival=rival) for title, rival in rivals.items()}
    yield case_table("With memory allocated and the program built:", "Case", cases, columns)

    def plain(case: str) -> str:
        return "plain_with_setup" if "clustering" in case else "plain"

    yield case_table("With graphloop's set-up. For clustering, both sides start and end on the host:", "Case", cases, {
        "graphloop, ms": partial(milliseconds, of, contender="graphloop_with_setup"),
        "Plain, ms": lambda case: milliseconds(of, case, plain(case)),
        "Plain / graphloop": lambda case: of.speed_up(case, plain(case), "graphloop_with_setup"),
    })


def mpi(of: Figures) -> Iterator[str]:
    solvers = {"mpi/heat": "Heat, in rounds of 48 steps", "mpi/poisson_jacobi": "Poisson Jacobi, in rounds of 32",
               "mpi/periodic_heat": "Periodic heat, exchanging with itself every 32",
               "mpi/periodic_heat_quarter": "The same on 2048 layers"}
    yield case_table("One rank with 8192² floats, in microseconds a step:", "Case", solvers, {
        "Whole grid": partial(of.step, contender="whole"),
        "As a slab": partial(of.step, contender="slab"),
        "Without overlap": partial(of.step, contender="blocking"),
        "Slab / whole": partial(of.speed_up, rival="slab", contender="whole"),
    })
    exchanges = {f"mpi/exchange_{halo}": f"A halo of {halo}" for halo in (1, 8, 48)}
    exchanges["mpi/all_reduce"] = "`all_reduce`"
    yield case_table("Exchanging with itself:", "Case", exchanges,
                     {"Bytes sent": partial(count, of, name="bytes"), "Microseconds": of.step})


def reading(of: Figures) -> Iterator[str]:
    yield case_table("From a Matrix Market file in the page cache to CSR, by layout and millions of entries:", "File",
                     by_own_name(of.results.cases("io")), {
        "Milliseconds": partial(milliseconds, of),
        "MB/s": lambda case: ratio(of.counter(case, "bytes"), of.run(case)),
        "Peak bytes an entry": partial(of.counter, name="peak_bytes_per_entry"),
    })


SECTIONS = {"Loops": loops, "Ported programs": ports, "Set-up and teardown": lifecycle, "Stencils": stencils,
            "Krylov methods": krylov, "Algebraic multigrid": amg, "Multigrid": multigrid, "Pressure": pressure,
            "Applications": applications, "MPI": mpi, "Reading files": reading}


def spread_sentence(results: Results) -> str:
    spreads = {name: one.spread for name, one in results.measurements.items()}
    if not spreads:
        return ""
    worst = max(spreads, key=spreads.__getitem__)
    return (f"Over {len(spreads)} benchmarks, the standard deviation is {statistics.median(spreads.values()):.1%} of "
            f"the mean for the typical one, and {spreads[worst]:.1%} for the worst, {worst}. "
            f"The run took {sum(results.wall_seconds.values()):.0f} s.\n")


def bullets(items: Iterable[str]) -> str:
    return "".join(f"- {item}\n" for item in items)


def markdown(results: Results) -> str:
    sections = {
        "Set-up and method": [bullets(f"{key}: {value}" for key, value in results.setup.items()),
                              results.method + "\n", spread_sentence(results)],
        "Failed": [bullets(f"{name}: {reason}" for name, reason in results.failures.items())],
        "Left out": [bullets(results.left_out)],
        **{title: list(tables(Figures(results))) for title, tables in SECTIONS.items()},
    }
    blocks = ["# graphloop's benchmarks\n"]
    for title, parts in sections.items():
        if any(parts):
            blocks += [f"## {title}\n", *filter(None, parts)]
    return "\n".join(blocks)
