"""CSV that is safe to open in a spreadsheet, and that reads back to the same text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import polars.selectors as cs

_FORMULA_START = r"[=+\-@\t\r]"
# Text that merely looks escaped gets an apostrophe too, so that removing one is never a guess.
_NEEDS_APOSTROPHE = rf"^('*{_FORMULA_START})"


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(_NEEDS_APOSTROPHE, text) else text


def unescape(cells: pl.Series) -> pl.Series:
    """Undo `escape_cell` on a column, unless a bare formula in it shows that it was never escaped."""
    if cells.str.contains(f"^{_FORMULA_START}").any():
        return cells
    return cells.str.replace(rf"^'('*{_FORMULA_START})", "${1}")


def write_table(table: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write a frame, or its parts in turn, as UTF-8 CSV with text escaped and floats to 6 decimals.

    Chances by which students are ranked keep 10 digits, since many lie close to 0 or 1.
    """
    text = cs.string() | cs.categorical() | cs.enum()
    with Path(path).open("wb") as file:
        for number, frame in enumerate([table] if isinstance(table, pl.DataFrame) else table):
            safe = frame.with_columns(text.cast(pl.String).str.replace(_NEEDS_APOSTROPHE, "'${1}"))
            ranked = cs.matches("^(mastery|proficiency(_low|_high)?|known)$") & cs.float()
            safe = safe.with_columns(ranked.round_sig_figs(10).cast(pl.String))
            safe.write_csv(file, include_header=not number, float_precision=6, float_scientific=False)
