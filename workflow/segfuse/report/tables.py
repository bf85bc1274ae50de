"""One table, for the terminal, the page and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from math import isnan
from typing import TYPE_CHECKING, Any, NamedTuple

from segfuse.storage.csv_files import Cell

if TYPE_CHECKING:
    from rich.console import RenderableType

LATEX_FOLDER = "latex"
LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*-'"},  # these act after a row's end, or form ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "{''}",
    "±": r"$\pm$",
}
ESCAPES = str.maketrans(LATEX_SIGNS)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """Each begins with its name."""
    decimals: int = 1

    def text(self, cell: Cell) -> str:
        if isinstance(cell, float):
            return "-" if isnan(cell) else f"{cell:.{self.decimals}f}"
        return "-" if cell is None else str(cell)

    def without(self, *headings: str) -> Table:
        kept = [heading not in headings for heading in self.header]
        rows = [list(compress(row, kept)) for row in self.rows]
        return Table(list(compress(self.header, kept)), rows, self.decimals)

    def __rich__(self) -> RenderableType:
        from rich import box, table, text

        shown = table.Table(box=box.SIMPLE_HEAD)
        for place, heading in enumerate(self.header):
            side: Any = "right" if place else "left"
            shown.add_column(text.Text(heading), justify=side, overflow="fold")
        for row in self.rows:
            shown.add_row(*(text.Text(self.text(cell)) for cell in row))
        return shown

    def latex(self) -> bytes:
        """A `tabular` that needs no package."""

        def line(cells: Sequence[Cell]) -> str:
            texts = (re.sub(r"[\x00-\x1f\x7f]", " ", self.text(cell)) for cell in cells)
            return " & ".join(it.translate(ESCAPES) for it in texts) + r" \\"

        opening = f"\\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        body = [line(self.header), r"\hline", *map(line, self.rows)]
        return "\n".join([opening, r"\hline", *body, r"\hline", r"\end{tabular}", ""]).encode()


def by_class(
    corner: str, classes: Sequence[str], columns: Mapping[str, Sequence[Cell]], decimals: int = 1
) -> Table:
    return Table([corner, *columns], list(zip(classes, *columns.values(), strict=True)), decimals)
