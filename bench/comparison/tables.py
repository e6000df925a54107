"""Markdown tables of figures."""

from collections.abc import Callable, Mapping, Sequence

from .figures import Figure, Gap, text

Cell = Figure | int
"""An int is a count, and is printed in full."""


def cell_text(cell: Cell) -> str:
    return f"{cell:,}" if isinstance(cell, int) else text(cell)


def table(caption: str, header: Sequence[str], rows: Mapping[str, Sequence[Cell]]) -> str:
    """Leaves out the rows and columns that have no figures, and is empty if that is all of them."""
    kept_rows = {label: row for label, row in rows.items() if any(cell is not Gap.ABSENT for cell in row)}
    kept = [column for column in range(len(header) - 1)
            if any(row[column] is not Gap.ABSENT for row in kept_rows.values())]
    if not kept:
        return ""
    lines = [[header[0], *(header[column + 1] for column in kept)]]
    lines += [[label, *(cell_text(row[column]) for column in kept)] for label, row in kept_rows.items()]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = [[line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines]
    return f"{caption}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in padded)


def case_table(caption: str, corner: str, cases: Mapping[str, str],
               columns: Mapping[str, Callable[[str], Cell]]) -> str:
    """A row for each case. `cases` gives their labels, and `columns` a function of the case under each heading."""
    rows = {label: [column(case) for column in columns.values()] for case, label in cases.items()}
    return table(caption, [corner, *columns], rows)
