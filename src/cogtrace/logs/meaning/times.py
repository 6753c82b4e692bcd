"""From the text of times to numbers that sort as the times do, and to seconds if they are readings of a clock."""

import contextlib
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cogtrace.logs.files.coded import Coded, as_numbers, as_text
from cogtrace.logs.files.headers import words
from cogtrace.logs.files.table import Table
from cogtrace.logs.meaning import dates
from cogtrace.logs.options import DATE_ORDERS

_BLANKS = (".", "-", "NA", "N/A", "NaN", "nan", "NaT", "null", "NULL", "None")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?)?")
_COUNTER = (
    r"\b(id|no|nr|num|row|step|turn|try)s?\b|logid|order|seq|position|opportunit|attempt|number|index|trial|count"
)
_CLOCK = r"time|second|clock|\b(ts|secs?|at)\b"
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
DAY = 86_400
EPOCH = (6e8, 4.2e9)  # 1989 to 2103
_LONGEST_LOG = 20 * 365 * DAY
_SPREADSHEET_DAYS = (32_874, 73_051)  # 1990 to 2100
_SPREADSHEET_1970 = 25_569
_SECONDS_AN_ANSWER = (2, 1000)
_SAMPLE = 200_000
_DAY_AND_MONTH = r"^(0?[1-9]|[12]\d|3[01])\.(0[1-9]|1[0-2])$"


def time_text(cells: pl.Series) -> pl.Series:
    """Trimmed text, null where blank."""
    # A workbook gives a time of day a date in 1899.
    return as_text(cells).replace(list(_BLANKS), None).str.replace(r"^1899-12-3\d ", "")


def is_rounded(cell: str) -> bool:
    return bool(re.fullmatch(r"\d([.,]\d{1,5})?E\+\d\d", cell))


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """A date and its time of day, which may be digits such as 0905, as one column."""
    if len(columns) == 1:
        return columns[0]
    date, hours, *others = map(time_text, columns)
    for digits, form in ((4, "${1}:${2}"), (6, "${1}:${2}:${3}")):
        padded, shape = hours.str.zfill(digits), r"^([01]\d|2[0-3])([0-5]\d)([0-5]\d)?$"
        if not others and (padded.str.len_chars() == digits).all() and padded.str.contains(shape).all():
            hours = padded.str.replace(shape, form) if (hours.str.len_chars() > 2).any() else hours
            break
    # A workbook gives a date the time midnight.
    date = date.str.replace(r"[ T]00:00(:00(\.0+)?)?$", "")
    return pl.select(
        pl.concat_str(date, hours, *others, separator=" ", ignore_nulls=True).replace("", None)
    ).to_series()


def in_zones(at: pl.Series, zones: Coded) -> pl.Series:
    """Local times in UTC, where their zone is known by its name or abbreviation."""
    for code, zone in enumerate(zones.values if at.dtype == pl.Datetime else ()):
        with contextlib.suppress(pl.exceptions.PolarsError):
            if "/" not in zone:
                moved = at - timedelta(microseconds=dates.offset_of(zone) or 0)
            else:
                placed = at.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
                moved = placed.dt.convert_time_zone("UTC").dt.replace_time_zone(None).fill_null(at)
            at = moved.zip_with(pl.Series(zones.codes == code), at)
    return at


def readings(cells: pl.Series, header: str, date_order: str | None) -> tuple[pl.Series, dict[str, pl.Series]]:
    """Which cells are not blank, and each way to read the column: times or numbers, null where that way fails.

    The ways are named `dmy`, `mdy` and `ymd` for dates.
    """
    orders = [date_order] if date_order else DATE_ORDERS
    first = time_text(cells.drop_nulls().head(1)).to_list()
    if first and (ways := _packed_dates(cells, first[0] or "", header, orders)):
        return time_text(cells).is_not_null(), ways
    if first and re.fullmatch(r"\d\d?\.\d\d?", first[0] or "") and _lacks_years(time_text(cells), header):
        return cells.is_not_null(), {"plain": cells.clear(len(cells))}
    if cells.dtype.is_temporal() or cells.dtype.is_numeric():
        whole = cells.dtype.is_temporal() or (cells.dtype.is_integer() and cells.dtype != pl.Int128)
        numbers = cells if whole else cells.cast(pl.Float64).fill_nan(None)
        return numbers.is_not_null(), {"typed": numbers}
    if cells.dtype == pl.String and (numbers := _quick(cells)).count() == cells.count():
        return cells.is_not_null(), {"plain": numbers}
    text = time_text(cells)
    if (numbers := _quick(text)).count() == text.count():
        return text.is_not_null(), {"plain": numbers}
    if 2 * (numbers := as_numbers(text)).count() > text.count():
        # In 1,200 the comma may mark decimals or thousands.
        is_grouped = text.str.contains(r"^([1-9]\d{0,2}[.,])?\d{3}$|^\d\d?$").all() and text.str.contains("[.,]").any()
        return text.is_not_null(), {"plain": numbers.set(text.str.contains("[.,]") & is_grouped, None)}
    distinct = text.drop_nulls().unique(maintain_order=True)
    ways = dates.plausible(dates.read_dates(distinct, orders))
    return text.is_not_null(), {way: text.replace_strict(distinct, at, default=None) for way, at in ways.items()}


def _lacks_years(text: pl.Series, header: str) -> bool:
    """Whether numbers such as 14.03 are a day and a month, which would sort wrongly."""
    is_called_date = re.search(r"date|datum|fecha", header.casefold())
    return bool(text.str.contains(r"^[0-3]?\d\.[0-3]?\d$" if is_called_date else _DAY_AND_MONTH).all())


def _packed_dates(cells: pl.Series, first: str, header: str, orders: Sequence[str]) -> dict[str, pl.Series]:
    """The ways in which every cell is a date in digits alone, such as 30122023. Spreadsheets drop a leading zero."""
    shapes = r"\d{7,8}|(19|20)\d{10}(\d\d)?" + r"|\d{5,6}" * ("date" in header.casefold())
    if not re.fullmatch(rf"({shapes})( \d\d?:.*)?", first) or counts(header) or re.fullmatch(r"4\d{4}", first):
        return {}
    ways = {}
    for order in orders:
        parts = r"^(\d{4}|\d\d)(\d\d)(\d\d)(\D|$)" if order == "ymd" else r"^(\d\d)(\d\d)(\d{4}|\d\d)(\D|$)"
        for part in (cells.head(100), cells):  # Numbers that are no dates seldom get past the first.
            text = (
                time_text(part)
                .str.replace(r"^(\d{5}|\d{7})\b", "0${1}")
                .str.replace(r"^(\d{8})(\d{4,6})$", "${1}T${2}")
            )
            (at,) = dates.read_dates(text.str.replace(parts, "${1}-${2}-${3}${4}"), [order]).values()
            if at.dtype != pl.Datetime or at.dt.year().is_between(1970, 2069).sum() < text.count():
                break
        else:
            ways[order] = at
    return dates.plausible(ways)


def _quick(cells: pl.Series) -> pl.Series:
    """The column read as its first value is written, if that is a form that programs write; null where that fails."""
    first = str(cells.drop_nulls().first())
    if re.fullmatch(r"\d++\.(\d{1,2}|\d{4,})|\d{4,}\.\d+", first):
        numbers = cells.cast(pl.Float64, strict=False)
        return numbers.set(~numbers.is_finite().fill_null(False), None)
    if (iso := _ISO.fullmatch(first)) and not first.startswith("1899"):
        zone = {None: "", "Z": "Z"}.get(iso[3], "%z")
        clock = f"{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}{zone}" if iso[1] else ""
        return cells.str.to_datetime(f"%Y-%m-%d{clock}", strict=False, cache=False)
    return cells.cast(pl.Int64, strict=False)


def counts(header: str) -> bool:
    """Whether a header is that of a counter or an id."""
    return bool(re.search(_COUNTER, words(header))) and not re.search(r"stamp|date|\btime$|\bat$", words(header))


def since_1970(header: str, at: pl.Series, values: NDArray[Any]) -> NDArray[np.float64] | None:
    """`values`, which are numbers of the column `at`, in seconds: if they are times, epochs or a spreadsheet's days."""
    if isinstance(at.dtype, pl.Datetime | pl.Duration):
        return values / _PER_SECOND[at.dtype.time_unit]
    if at.dtype.is_temporal():
        return values * float(DAY) if at.dtype == pl.Date else values / _PER_SECOND["ns"]
    sample = at.drop_nulls().head(_SAMPLE).to_numpy()
    if counts(header) or not len(sample):
        return None
    are_days = _SPREADSHEET_DAYS[0] <= sample.min() and sample.max() < _SPREADSHEET_DAYS[1]
    if are_days and ("date" in words(header) or (sample % 1).any()):
        return (values - float(_SPREADSHEET_1970)) * DAY
    low, high = np.quantile(sample, (0.05, 0.95), method="nearest")
    for per_second in (1, *_PER_SECOND.values()):
        if EPOCH[0] <= low / per_second and high / per_second < min(EPOCH[1], low / per_second + _LONGEST_LOG):
            return values / per_second
    return None


def in_another_unit(header: str, at: pl.Series) -> int | None:
    """The first row in the rarer unit, if the numbers are epochs or a spreadsheet's days in several units."""
    if not at.dtype.is_numeric() or counts(header) or not (at > EPOCH[0]).any():
        return None
    ranges = [_SPREADSHEET_DAYS, *((EPOCH[0] * each, EPOCH[1] * each) for each in (1, *_PER_SECOND.values()))]
    units = sorted((at.cast(pl.Float64).is_between(*each) for each in ranges), key=pl.Series.sum, reverse=True)
    is_mixed = units[1].any() and sum(int(each.sum()) for each in units) >= 0.9 * at.count()
    return int(units[1].arg_true()[0]) if is_mixed else None


def in_seconds(
    table: Table, header: str, at: pl.Series, moments: NDArray[Any], student: NDArray[np.int32]
) -> NDArray[np.float64] | None:
    """`moments` in seconds, or None if they are only an order.

    `at` is the column as it was read. `moments` are its numbers, sorted within `student`.
    """
    seconds = since_1970(header, at, moments)
    if at.dtype.is_temporal() or counts(header) or (seconds is not None and moments.max() < _SPREADSHEET_DAYS[1]):
        return seconds
    steps = np.diff(moments[:_SAMPLE])[np.diff(student[:_SAMPLE]) == 0]
    steps = steps[steps > 0]
    if len(steps) and not (steps % 1).any() and (np.median(steps) == 1 or _numbers_rows(table, moments, student)):
        return None
    # From another origin, only the header and the pace of the answers show that the unit is the second.
    irregular = len(steps) and steps.min() < steps.max()
    paced = irregular and _SECONDS_AN_ANSWER[0] <= np.median(steps) <= _SECONDS_AN_ANSWER[1]
    return moments.astype(np.float64) if seconds is None and paced and re.search(_CLOCK, words(header)) else seconds


def _numbers_rows(table: Table, moments: NDArray[np.generic], student: NDArray[np.int32]) -> bool:
    """Whether no two students share a number, though there are hardly more numbers than the source has rows."""
    rows = len(table) if table.lines is None else max(len(table), int(table.lines[-1]))
    if np.ptp(moments.astype(np.float64)) > 2 * rows:
        return False
    pairs = pl.DataFrame({"student": student[:_SAMPLE], "at": moments[:_SAMPLE]}).unique()
    return not pairs["at"].is_duplicated().any()
