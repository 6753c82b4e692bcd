"""Which columns give the order of the answers. One that may be something else is used only if it changes no order."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cogtrace.logs.files.headers import Columns, is_one_of, key, listed, matches, words
from cogtrace.logs.layouts.plain import COUNTER_NAMES
from cogtrace.logs.meaning import times
from cogtrace.logs.meaning.columns import named_role
from cogtrace.logs.meaning.draft import Draft

_NEVER = r"birth|\b(dob|born|due|next)\b|deadline|enrol|regist|joined|expir|export|(answer|response|key)$"
_AFTERWARDS = r"graded|marked|updated|modified|stored|synced"
_WHEN = r"time|date|stamp|submit|answered|attempted|started|completed|finished|\b(when|ts|at)\b|datum|zeit|fecha"
_DURATION = r"response|reaction|taken|spent|elapsed|duration|latency|length|\b(rt|ms|secs?|seconds|mins?|minutes)\b"
_HINT = r"order|\b(log id|nr|trial|position|seq|sequence|opportunity|t|day|week|session)$"
_SHAPE = r"^[-+\d.,eE]+$|\d[-/. 年년]+\d\d?[-/. 月월]+\d|\d[:hT]\d\d|\d\W+\p{L}{3}.*\d\d|\p{L}{3}\W+\d\d?\D+\d\d"
_TIME_LIKE = r"^.{0,50}\d:\d\d.{0,20}$|^\d\d?[-. ]+\p{L}{3}\.?$"
_MOST_COLUMNS = 100
_READABLE = 0.6
_EARLY, _ONE_PM = 6 * 3600, 13 * 3600
_LONGEST_DURATION = 10**7


class Keys(NamedTuple):
    """The columns to sort by. With a `doubt`, they stand only if `otherwise` gives the same order."""

    columns: list[Columns]
    doubt: str = ""
    otherwise: tuple[Columns, ...] = ()


class _Column(NamedTuple):
    """What a column holds in a sample. `hours` are a time of day or a duration; what is `unread` looks like times."""

    at: Columns
    title: str
    kind: Literal["moment", "date", "hours", "number", "unread", "other"]
    values: NDArray[np.float64]
    steps: NDArray[np.float64]
    """The change from each of a student's rows to the next."""


class Sample(NamedTuple):
    """The rows of the first few students, in the order of the source."""

    draft: Draft
    rows: NDArray[np.intp]
    student: NDArray[np.int32]

    def keys(self, taken: Collection[int]) -> Keys:
        """The keys that an option or a platform names, or else those that the table shows. `taken` have other roles."""
        table, layout, options = self.draft.table, self.draft.layout, self.draft.options
        found = [each for tier in layout.time for each in matches(table.headers, tier) if each[0] not in taken]
        found = [at for at in found if any(times.time_text(table.cells[:rows, at[0]]).count() for rows in (100, None))]
        if options.file_order or "time" in options.named:
            return Keys(self._as_keys(named_role(table, "time", options.named.get("time", ()))))
        if not layout.is_loose and (found or not layout.questions):
            return Keys(self._as_keys(found[0] if found else ()))
        free = [at for at in range(len(table.headers)) if at not in taken and (at,) not in found][:_MOST_COLUMNS]
        named = [self._column(*at) for at in found]
        others = [self._column(at) for at in free if not re.search(_NEVER, words(table.headers[at]))]
        return self._by_dates(named, others) or (self._by_name(named[0]) if named else self._by_rows(others))

    def _column(self, *at: int) -> _Column:
        table, blank = self.draft.table, np.full(len(self.rows), np.nan)
        title, cells = table.title(at), times.joined([table.cells[:, each][self.rows] for each in at])
        first = times.time_text(cells.drop_nulls().head(100)).drop_nulls().head(10).str.head(100)
        looks = 2 * first.str.contains(_TIME_LIKE).sum() > len(first)
        other = _Column(at, title, "unread" if looks else "other", blank, blank[:0])
        if 2 * first.str.contains(_SHAPE).sum() <= len(first):
            return other
        present, ways = times.readings(cells, title, self.draft.options.date_order)
        if (read := max(ways.values(), key=pl.Series.count)).count() < _READABLE * int(present.sum()):
            return other
        values = read.to_physical().cast(pl.Float64).to_numpy()
        steps = np.nan_to_num(np.diff(values))[np.diff(self.student) == 0]
        if (seconds := times.since_1970(title, read, values)) is None:
            return _Column(at, title, "number", values, steps)
        if isinstance(read.dtype, pl.Duration | pl.Time):
            return _Column(at, title, "hours", seconds, steps)
        return _Column(at, title, "moment" if np.nanmax(seconds % times.DAY) else "date", seconds, steps)

    def _as_keys(self, at: Columns) -> list[Columns]:
        """Leading columns that together write a date are one key to sort by. Each other column breaks ties."""
        dated = (count for count in range(len(at), 1, -1) if self._column(*at[:count]).kind in ("moment", "date"))
        count = next(dated, 1)
        return [at[:count], *((each,) for each in at[count:])] if at else []

    def _by_dates(self, named: list[_Column], others: list[_Column]) -> Keys | None:
        """The keys, if a column may hold the dates of the answers. Those that never vary for a student do not."""
        if named and named[0].kind in ("unread", "other") and not is_one_of(named[0].title, f"time | {COUNTER_NAMES}"):
            return None  # It is then reported as unreadable.
        varying = [each for each in others if each.steps.any() and np.nanmin(each.values) >= times.EPOCH[0]]
        dated = [each for each in named + varying if each.kind in ("moment", "date")]
        if not dated:
            return None
        lead = min(dated, key=lambda each: (not self._is_sure(each), each.kind == "date"))
        ties = [each.at for each in named if each.kind == "number" and key(each.title) != "time"][:1]
        hours = self._with_time_of_day(lead, named + others) if lead.kind == "date" else None
        keys = [(hours or lead).at, *ties]
        if not self._is_sure(hours or lead):
            return Keys(keys, f"{lead.title!r} holds dates, which may or may not be those of the answers", (*ties,))
        if hours is not None:
            first, usual, last = np.nanquantile(hours.values - lead.values, (0, 0.5, 1))
            if usual < _EARLY or (first < _EARLY and last < _ONE_PM):
                doubt = f"{hours.title!r} may be a date and a time of day, with or without its PM, or a duration"
                return Keys(keys, doubt, (lead.at, *ties))
        if all(lead is not each for each in named):
            self.draft.notes.append(f"{lead.title!r} holds dates, so it gives the order. See --time and --file-order.")
        if keys == [lead.at] and lead.steps.min(initial=0) < 0 == lead.steps.max() and not self.draft.layout.sitting:
            self.draft.warnings.append(
                f"The rows run from newest to oldest, but answers with the same {lead.title!r} keep their order, "
                "which may be backwards. Turn the rows round, or name a column that breaks ties with a second --time."
            )
        return Keys(keys)

    def _is_sure(self, column: _Column) -> bool:
        """Whether dates are called times or are written with a time of day, and are not those of later marking."""
        name, first = words(column.title), self.draft.table.cells[:, column.at[-1]][self.rows].cast(pl.String).max()
        return bool(re.search(_WHEN, name) or (column.kind == "moment" and ":" in str(first))) and not re.search(
            _AFTERWARDS, name
        )

    def _with_time_of_day(self, date: _Column, columns: list[_Column]) -> _Column | None:
        """The date joined with the nearest column that can be its time of day."""
        for each in sorted(columns, key=lambda each: abs(each.at[0] - date.at[0] - 0.1)):
            may_be = each.kind == "hours" or (each.kind == "number" and not times.counts(each.title))
            is_placed = "time" in key(each.title) or abs(each.at[0] - date.at[0]) == 1
            is_likely = may_be and is_placed and not re.search(_DURATION, words(each.title))
            if is_likely and (both := self._column(*date.at, *each.at)).kind == "moment":
                return both
        return None

    def _by_name(self, lead: _Column) -> Keys:
        """The key of a table without dates, which has a column that is called a time or a counter."""
        if lead.kind == "number" and is_one_of(lead.title, COUNTER_NAMES):
            distinct = pl.DataFrame({"student": self.student, "at": lead.values}).drop_nans().n_unique()
            runs = np.count_nonzero(lead.steps) + len(np.unique(self.student))
            return Keys([lead.at], f"{lead.title!r} starts again, or has a number twice" if distinct < runs else "")
        is_vague = lead.kind == "number" and key(lead.title) in ("time", "date")
        if lead.kind == "hours" or (is_vague and np.nanmax(lead.values) < _LONGEST_DURATION):
            return Keys([lead.at], f"{lead.title!r} may say when an answer was given, or how long it took")
        return Keys([lead.at])

    def _by_rows(self, others: list[_Column]) -> Keys:
        """No keys, and a warning if the order of the rows is in doubt."""
        hinted = [each for each in others if re.search(f"{_WHEN}|{_HINT}", words(each.title)) or each.kind == "hours"]
        hints = [
            each.title for each in hinted if (each.steps < 0).any() and not re.search(_DURATION, words(each.title))
        ]
        hints += [each.title for each in others if each.kind == "unread"]
        hints += [
            each.title
            for each in others
            if key(each.title) == "attempt" and (each.steps < 0).sum() > len(each.steps) / 2
        ]
        said = "is taken as the order in time. If a column gives the order"
        if hints and not np.diff(self.student).all():
            self.draft.warnings.append(f"The order of the rows {said} ({listed(hints)}?), name it with --time.")
        elif (files := self.draft.table.files) > 1:
            self.draft.warnings.append(
                f"The order of the rows through the {files:,} files, which programs often shuffle, {said}, "
                "name it with --time; --file-order confirms the rows' order."
            )
        return Keys([])
