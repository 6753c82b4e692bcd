"""Rows and columns that sum up the others. Only arithmetic that holds beyond chance proves one."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cogtrace.errors import InputError
from cogtrace.logs.files.coded import Coded
from cogtrace.logs.files.headers import is_one_of, listed, words
from cogtrace.logs.layouts.plain import TOTAL_NAMES
from cogtrace.logs.meaning.draft import Draft
from cogtrace.logs.meaning.outcomes import Marks
from cogtrace.logs.options import as_flags

Grid = NDArray[np.float64]
Flags = NDArray[np.bool_]

_TOTAL_WORDS = r"^(total|overall|average)\b|\btotal$|^(final |current )?(score|grade|marks?|points|percent\w*)( \d+)?$"
_STATISTICS = (
    "median | sd | std | stdev | standard deviation | min | minimum | max | maximum | highest | lowest | count"
)
_PLACES = 4
_MOST_CELLS = 100
_MOST_LINES = 20_000
_MOST_CANDIDATES = 40
_MOST_ROWS = 2**20
_FOR_A_SECTION = 4
"""The further cells needed for a few neighbours, which add up by chance more easily."""
_PROOF = (20, 8, 3, 3)
"""The cells that must agree, by how many signs a line has: a total's name, higher values, and far higher or finer."""


def is_called_total(name: str) -> bool:
    return is_one_of(name, TOTAL_NAMES) or bool(re.search(_TOTAL_WORDS, words(name)))


def undecided(draft: Draft, names: Sequence[str], doubt: str) -> InputError:
    return InputError(
        f"{draft.table.name}: {listed(names)} {doubt}. Give {as_flags({'exclude': [*names]})} to leave that out, "
        f"or {as_flags({'include': [*names]})} to read it as it is."
    )


def drop_totals(draft: Draft, students: Coded, items: Coded, read: Marks) -> None:
    """Drop the students and items that are totals, and closing rows that are both. One that may be is an error."""
    layout, is_wide = draft.layout, draft.layout.shape == "wide"
    if np.isin(np.nan_to_num(read.values), (0, 1)).all() or not (
        is_wide or (layout.is_loose and len(draft.kept) <= _MOST_ROWS)
    ):
        return
    marks, kinds = read.values[read.cells.codes], [("item", items, students), ("student", students, items)]
    _drop_closing_rows(draft, students, items, marks)
    if not layout.is_loose or (is_wide and "item" in draft.options.named):
        del kinds[0]
    # Where the two kinds cross, a cell may follow only one. So doubts wait until no more is proven.
    for _ in range(3):
        before, doubts = draft.kept.sum(), []
        for noun, lines, across in kinds:
            grid, codes = _grid(lines, across, marks, draft.kept & ~np.isnan(marks))
            names = lines.values.gather(codes).to_list()
            proven, unsure = (
                [at for at in each if names[at] not in draft.options.include] for each in _find(grid, names)
            )
            doubts += [names[at] for at in unsure]
            if proven:
                draft.drop(np.isin(lines.codes, codes[proven]), "totals row")
                draft.warnings.append(_left_out([names[at] for at in proven], noun))
        if draft.kept.sum() == before:
            break
    if doubts:
        raise undecided(draft, doubts, "may be a total, but the marks do not prove it")


def _left_out(names: Sequence[str], noun: str) -> str:
    return f"Left out as the sum or mean of other {noun}s: {listed(names, 12)}. To keep one, name it with --include."


def _drop_closing_rows(draft: Draft, students: Coded, items: Coded, marks: Grid) -> None:
    """Each has ids of its own, the sum or mean of all the rows above, and either their count or a total's name."""
    rows = np.flatnonzero(draft.kept & ~np.isnan(marks))
    above = rows[: max(2, len(rows) - 3)]
    for row in rows[len(above) :]:
        names = [ids.values[int(ids.codes[row])] for ids in (students, items)]
        is_new = not any(ids.codes[row] in ids.codes[above] for ids in (students, items))
        adds_up = np.isclose(marks[row], [marks[above].sum(), marks[above].mean()], rtol=0, atol=0.0051).any()
        is_marked = str(len(above)) in names or any(map(is_called_total, names))
        if (
            is_new
            and adds_up
            and is_marked
            and marks[row] not in marks[above]
            and names[0] not in draft.options.include
        ):
            draft.drop(np.array([row]), "totals row")
            draft.warnings.append(_left_out(names[:1], "row"))
        else:
            above = np.append(above, row)


def _grid(lines: Coded, across: Coded, marks: Grid, kept: Flags) -> tuple[Grid, NDArray[np.int32]]:
    """(lines, cells) Each line's marks in the fullest cells, NaN where it has none; and the lines, as they stand."""
    fullest = np.argsort(-across.counts(kept), kind="stable")[:_MOST_CELLS]
    place = np.full(len(across.values) + 1, -1)
    place[fullest] = np.arange(len(fullest))
    rows = np.flatnonzero(kept & (place[across.codes] >= 0))
    if len(lines.values) > _MOST_LINES or not len(rows):
        return np.zeros((0, 0)), lines.codes[:0]
    at, size = lines.codes[rows] * len(fullest) + place[across.codes[rows]], len(lines.values) * len(fullest)
    grid = np.where(np.bincount(at, minlength=size), np.bincount(at, marks[rows], size), np.nan)
    codes = pl.Series(lines.codes[kept]).unique(maintain_order=True).to_numpy()
    return grid.reshape(-1, len(fullest))[codes], codes


@np.errstate(all="ignore")  # Absurd numbers are refused later, with a message.
def _find(grid: Grid, names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The lines that sum up all the others or a section, and those that may. A line of 0s and 1s sums up nothing."""
    grid = grid[:, (~np.isnan(grid)).sum(axis=0) > 2]
    marks, lines = np.nan_to_num(grid), np.arange(len(grid))
    is_binary: Flags = np.asarray(np.isin(marks, (0, 1)).all(axis=1))
    if is_binary.all():
        return [], []
    top, places = marks.max(axis=1), _decimals(marks)
    is_named = ~is_binary & np.array([is_called_total(name) for name in names])
    is_odd = is_named | (top > 1.2 * np.sort(top)[len(top) // 3]) | (places > np.median(places))
    is_near_end = np.minimum(lines, lines[::-1]) < 3
    likeliest = np.lexsort((-top, ~is_near_end, ~is_named))
    is_total, doubtful = np.zeros(len(grid), bool), []
    for line in np.sort(likeliest[((is_odd | is_near_end) & ~is_binary)[likeliest]][:_MOST_CANDIDATES]).tolist():
        others = ~is_total & (lines != line)
        runs = [others, others & ~is_odd, others & ~is_named, others & (lines < line), others & (lines > line)]
        for is_border in (is_total | is_named, is_total | is_odd):
            section = np.cumsum(is_border | (lines == line))
            runs += [others & ~is_border & (section == section[line] - back) for back in (0, 1)]
        usual = np.quantile(top[runs[2]], 0.7, method="lower") if runs[2].any() else 0
        for run in {run.tobytes(): run for run in runs if run.sum() > 1}.values():
            highest = max(top[run].max(), usual)
            is_finer = (_decimals(marks[line, :, None]) > _decimals(marks[run].T)) & (2 * marks[line] % 1 > 0)
            is_far = bool(is_finer.sum() > np.count_nonzero(marks[line]) / 3 or top[line] > 2 * highest)
            is_out = is_far or top[line] > highest
            cells = _agreement(grid[line], grid[run], is_far, is_named[line])
            if 2 * run.sum() < others.sum() and not is_far:
                cells -= _FOR_A_SECTION
            is_total[line] |= cells >= _PROOF[sum(map(int, (is_named[line], is_out, is_far)))]
            is_unlike_all = is_far and is_named[line] and np.array_equal(run, others & ~is_named)
            if is_unlike_all or (is_out and cells > (0 if is_named[line] else 2)):
                doubtful.append(line)
            if is_total[line]:
                break
    for line in range(1, len(grid)) if is_total.any() else ():
        if is_total[line - 1] and (parts := ~is_total & (lines < line)).any():
            is_likely = is_one_of(names[line], _STATISTICS) or places[line] > places[parts].max()
            is_total[line] |= is_likely and _is_statistic(grid[line], grid[parts])
    is_called = is_named[-1] or (is_one_of(names[-1], _STATISTICS) and not is_binary[-1])
    if is_called and np.count_nonzero(marks[-1]) > 3 and _is_statistic(grid[-1], grid[:-1][~is_total[:-1]]):
        doubtful.append(len(grid) - 1)
    return np.flatnonzero(is_total).tolist(), sorted({line for line in doubtful if not is_total[line]})


def _decimals(marks: Grid) -> NDArray[np.int64]:
    """The number of decimal places that each line needs, up to `_PLACES`."""
    return np.sum([(np.abs(marks - marks.round(places)) > 1e-9).any(axis=-1) for places in range(_PLACES)], axis=0)


def _agreement(line: Grid, parts: Grid, is_far: bool, is_named: bool) -> int:
    """In how many telling cells a line is the sum or mean of `parts`, or a percentage of it; 0 unless nearly all agree.

    A cell tells nothing if a quarter of the parts have that value too.
    """
    counts = (~np.isnan(parts)).sum(axis=0)
    both = ~np.isnan(line) & (counts > 1)
    values, parts, counts = line[both], parts[:, both], counts[both]
    sums, slack = np.nansum(parts, axis=0), 0.5 * 10.0 ** -_decimals(values) + 1e-9
    ways = [(each, slack, 0) for each in (sums, sums / counts, sums / len(parts), 100 * sums / counts)]
    is_exact = is_far and len(values) > 3 and np.ptp(values) > 20 * slack  # Else any fit would do.
    if is_exact and (has := sums > 0).any():  # Finding the ratio uses up a cell.
        ways.append((np.median(values[has] / sums[has]) * sums, slack * (1 + sums / np.median(sums[has])), 1))
    if is_exact and is_named and len(values) > len(parts):  # and finding weights, more
        weighted = np.nan_to_num(parts).T
        ways.append((weighted @ np.linalg.lstsq(weighted, values)[0], 1.5 * slack, len(parts) + 2))
    is_telling, found = 4 * (parts == values).sum(axis=0) < counts, [0]
    for expected, allowed, spent in ways:
        agrees = np.abs(values - expected) <= allowed
        if agrees.sum() >= 0.9 * len(values) and 2 * len(values) >= np.count_nonzero(~np.isnan(line)):
            found.append(int((agrees & is_telling).sum()) - spent)
    return max(found)


def _is_statistic(line: Grid, parts: Grid) -> bool:
    """Whether a line is the rounded mean, median, standard deviation, lowest, highest or count of those above."""
    both = ~np.isnan(line) & ((~np.isnan(parts)).sum(axis=0) > 1)
    values, parts = line[both], parts[:, both]
    if not both.any():
        return False
    ways = [each(parts, axis=0) for each in (np.nanmean, np.nanmedian, np.nanstd, np.nanmin, np.nanmax)]
    ways += [np.nanstd(parts, axis=0, ddof=1), (~np.isnan(parts)).sum(axis=0)]
    return any(np.mean(np.abs(values - each) <= 0.51 * 10.0 ** -_decimals(values)) >= 0.9 for each in ways)
