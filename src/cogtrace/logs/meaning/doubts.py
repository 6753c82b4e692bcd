"""Warnings about a log that was read as it is written, but may not be what its author meant."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cogtrace.errors import InputError
from cogtrace.logs.files.coded import Coded
from cogtrace.logs.files.headers import Columns, listed, matches
from cogtrace.logs.meaning.draft import Draft

_SAMPLE = 200_000
_MOST_COLUMNS = 10
_BLANK_IN_DISGUISE = ("NA", "N/A", "#N/A", "nan", "NaN", "null", "NULL", "None", "-", ".")
_MANY_BLANKS = 0.25
_MANY_RETRIES = 0.05


def about_ids(ids: pl.Series, noun: str) -> list[str]:
    """Distinct ids are never merged or dropped, so point out those that look like accidents."""
    warnings = []
    if odd := ids.filter(ids.is_in(_BLANK_IN_DISGUISE)).to_list():
        warnings.append(f"Among the {noun}s, {listed(odd)} is read as a name. If it means none, leave it blank.")
    if rounded := ids.filter(ids.str.contains(r"^\d([.,]\d+)?E\+\d\d$")).to_list():
        warnings.append(
            f"A spreadsheet seems to have rounded {noun} ids ({listed(rounded, 2)}), which merges different "
            f"{noun}s. Export the file again, and do not save it from a spreadsheet."
        )
    looks = ids.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.replace(r"^0+(\d+)$", "${1}")
    if (alike := looks.is_duplicated()).any():
        pair = ids.filter(looks == looks.filter(alike)[0]).to_list()
        warnings.append(
            f"{alike.sum():,} {noun}s differ from another only in letter case, spacing, leading zeros or the form "
            f"of a character ({listed(pair, 2)}), and are kept apart. If they are the same, write them the same way."
        )
    return warnings


def follows_itself(student: NDArray[np.int32], item: NDArray[np.int32]) -> NDArray[np.bool_]:
    return np.append(False, (student[1:] == student[:-1]) & (item[1:] == item[:-1]))


def about_retries(students: Coded, items: Coded, occasions: NDArray[np.int32] | None) -> list[str]:
    """Items that are drawn at random also come twice in a row, so only the excess over chance counts."""
    if occasions is not None:
        again = len(np.unique(students.codes[occasions == 1]))
        said = (
            f"{again:,} of {len(students.values):,} students have several rows, read as attempts one after the other. "
            "To keep only the first of each, give --first-attempts. If they are different people, see --student."
        )
        return [said] if again else []
    answers, retries = len(items.codes), int(follows_itself(students.codes, items.codes).sum())
    if retries < _MANY_RETRIES * answers:
        return []
    # Shuffle a student's n answers, and an item that they met c times follows itself c (c - 1) / n times on average.
    met = pl.DataFrame({"student": students.codes, "item": items.codes}).group_by("student", "item").len()
    times = met["len"].to_numpy().astype(float)
    chance = np.sum(times * (times - 1) / np.bincount(students.codes)[met["student"].to_numpy()])
    if retries - chance < max(_MANY_RETRIES * answers, 3 * np.sqrt(chance)):
        return []
    return [
        f"{retries:,} of {answers:,} answers follow the same student's answer to the same item; chance would give "
        f"about {chance:,.0f}. If they are retries after feedback, they make learning look faster: "
        "leave them out with --first-attempts."
    ]


def about_log(
    draft: Draft, item: Columns, students: Coded, items: Coded, rows: NDArray[np.intp], outcome: NDArray[np.float64]
) -> Iterator[str]:
    """Warnings about ids, blanks, items of several quizzes, and scales. Items numbered within a quiz are an error."""
    table = draft.table
    yield from about_ids(students.values, "student") + about_ids(items.values, "item")
    for role in ("student", "item"):
        if (count := draft.skipped[f"blank {role}"]) > _MANY_BLANKS * len(table):
            yield (
                f"{count:,} of {len(table):,} rows are skipped for a blank {role}. "
                "If it is written only where it changes, as with merged cells, fill it in on every row."
            )
    yield from about_scopes(draft, item, items, rows)
    if not isinstance(draft.options.maximum, float):
        yield from _about_scales(items, outcome)


def about_scopes(draft: Draft, item: Columns, items: Coded, rows: NDArray[np.intp]) -> list[str]:
    """A warning if items occur in several quizzes or topics. It is an error if most do, and they are only numbered."""
    table = draft.table
    for scope in [] if "item" in draft.options.named else matches(table.headers, draft.layout.scope)[:_MOST_COLUMNS]:
        pairs = pl.DataFrame({"item": items.codes, "scope": table.coded(*scope).codes[rows]}).unique()
        if shared := pairs.filter(pl.col("item").is_duplicated())["item"].n_unique():
            said = (
                f"{shared:,} of {len(items.values):,} items occur with more than one {table.title(scope)!r}. If they "
                f"are different items, give {table.flags('item', (*scope, *item))}. "
                f"If not, give {table.flags('item', item)}."
            )
            are_positions = items.values.str.contains(r"(?i)^(q|question)?\W*\d\d?[a-z]?$").all()
            if draft.layout.is_loose and are_positions and 2 * shared > len(items.values):
                raise InputError(f"{table.name}: {said}")
            return [said]
    return []


def _about_scales(items: Coded, outcome: NDArray[np.float64]) -> list[str]:
    """On one scale, a hard item has few marks near its highest. On a scale of its own, they pile up there."""
    if outcome[:_SAMPLE].max() <= 1:
        return []
    mark = pl.col("mark")
    marks = pl.DataFrame({"item": items.codes[:_SAMPLE], "mark": outcome[:_SAMPLE]})
    by_item = marks.group_by("item").agg(top=mark.max(), count=pl.len(), at_top=(mark == mark.max()).sum()).sort("item")
    item, top, count, at_top = (column.to_numpy() for column in by_item)
    high = np.argsort(-top, kind="stable")[len(top) // 20]
    far_below = top * np.where(count < 20, 2.5, 1.6) <= top[high]
    is_low = far_below & (top > 0) & (((count >= 4) & (at_top >= np.maximum(2, 0.15 * count))) | (10 * top < top[high]))
    if is_low.sum() <= len(top) // 20:
        return []
    low = np.argmax(is_low)
    one, other = (items.values[int(item[at])] for at in (low, high))
    return [
        f"Items seem to be marked on different scales: {one!r} goes up to {top[low]:g} and {other!r} to {top[high]:g}. "
        "They are read as one scale, on which the first looks far harder. Give each item's maximum, as in "
        f"--maximum '{one}={top[low]:g}', or in a row or column called Maximum; --maximum 1 keeps marks as they are, "
        "and --exclude leaves out what is no item."
    ]
