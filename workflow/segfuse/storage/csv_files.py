"""Tables for programs and spreadsheets."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO
from math import isnan

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")

type Cell = str | float | None


def encode_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    writer = csv.writer(text := StringIO(), lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_text, row) for row in rows)
    return text.getvalue().encode(errors="surrogateescape")  # as a file's name may need


def _text(cell: Cell) -> str:
    if isinstance(cell, str):  # a spreadsheet must not take a name for a formula
        return f"'{cell}" if cell.startswith(FORMULA_SIGNS) else cell
    if isinstance(cell, int):
        return str(cell)
    return "" if cell is None or isnan(cell) else f"{cell:.4f}"
