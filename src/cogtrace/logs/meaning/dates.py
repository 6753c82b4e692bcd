"""Dates and times of day as people write them. Which number is the day is decided here, and all else by dateparser."""

import functools
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

_LANGUAGES = "en es pt fr de it nl pl ru uk tr ca cs sk sv da nb fi el ro hu id bg hr sr sl lt lv et he ar zh ja ko"
_SPELLINGS = {
    r"^(\d{4})(\d\d)(\d\d)T": "${1}-${2}-${3}T",  # ISO 8601's basic form
    r"T(\d\d)(\d\d)(\d\d)": "T${1}:${2}:${3}",
    r"(?:T|(\d{4}\D* |-\d\d ))(\d\d?)[.h](\d\d)\b": "${1} ${2}:${3}",
    r"( \d\d?:\d\d)\.(\d\d)$": "${1}:${2}",
    r"T(\d\d):?(\d\d)": " ${1}:${2}",
    r"(:[\d.]+ ?[+-]\d\d)$": "${1}00",
    r"(?i)\b([ap])\. m\.": "${1}m",
}
_CLOCK = r"(?<before>^|[^\d:+])(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
_NUMERIC = r"\b(?<first>\d{4}|\d\d?)[-/.] ?(?<middle>\d\d?)[-/.] ?(?<last>\d{4}|\d\d?)\b\.?"
_ANCHOR = "2000-01-01"
_ANCHOR_DAY = 10_957
_LONGEST = 100
_MOST_FAILURES = 20
_SECOND = 10**6
_DAY = 86_400 * _SECOND
_YEAR = 365 * _DAY


def read_dates(text: pl.Series, orders: Sequence[str]) -> dict[str, pl.Series]:
    """The moments under each order of day and month that gives others, null where a cell cannot be read.

    A column without dates gives the time since midnight. The library takes a millisecond a call, so it sees each cell
    with its clock set to a round hour and any numeric date to `_ANCHOR`. That leaves few distinct cells.
    """
    text = text.str.head(_LONGEST).str.normalize("NFKC")
    for spelling, usual in _SPELLINGS.items():
        text = text.str.replace(spelling, usual)
    is_noon, since_hour = _clocks(text)
    at_noon, at_one = (text.str.replace(_CLOCK, f"${{before}}{hour}:00") for hour in (12, 1))
    rounded = at_noon.zip_with(is_noon, at_one)
    if rounded.str.contains(r"(?i)^\d+:00 ?([ap]\.?m\.?)?$").all():
        return {"plain": (parsed(f"{_ANCHOR} " + rounded) - _ANCHOR_DAY * _DAY + since_hour).cast(pl.Duration("us"))}
    numbers = rounded.str.extract_groups(_NUMERIC).struct.unnest()
    moments = parsed(rounded.str.replace(_NUMERIC, _ANCHOR)) + since_hour
    ways: dict[str, pl.Series] = {}
    for order in orders:
        at = (moments + _days_after_anchor(numbers, order) * _DAY).cast(pl.Datetime("us"))
        if not any(at.equals(other) for other in ways.values()):
            ways[order] = at
    return ways


def plausible(ways: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The readings without those that take the day for a two-digit year, and so scatter a term over the years.

    Few write such a year first, so that reading is a rival only if it draws the dates closer together.
    """
    most = max([1, *(at.count() for at in ways.values())])
    spans = {way: np.ptp(at.drop_nulls().to_physical().to_numpy()) for way, at in ways.items() if at.count() == most}
    if "ymd" in spans and any(span <= spans["ymd"] for way, span in spans.items() if way != "ymd"):
        del spans["ymd"]
    return {way: ways[way] for way, span in spans.items() if span < min(spans.values()) + 10 * _YEAR} or ways


def offset_of(zone: str) -> int | None:
    """The microseconds by which a zone such as `EDT` is ahead of UTC, if it is known."""
    midnight = parsed(pl.Series([f"{_ANCHOR} 0:00 {zone[:_LONGEST]}"]))[0]
    return None if midnight is None else _ANCHOR_DAY * _DAY - int(midnight)


def parsed(cells: pl.Series) -> pl.Series:
    """Microseconds since 1970 in UTC. A cell without a zone is null where others have an offset."""
    moments: dict[str, datetime] = {}
    for tried, cell in enumerate(cells.drop_nulls().unique(maintain_order=True)):
        if tried - len(moments) > _MOST_FAILURES:  # Each costs a search through all the languages.
            break
        if (moment := _parser().get_date_data(cell).date_obj) is not None:
            moments[cell] = moment
    has_offsets = any(moment.utcoffset() for moment in moments.values())
    micros = {
        cell: round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) * _SECOND
        for cell, moment in moments.items()
        if moment.tzinfo or not has_offsets
    }
    return cells.replace_strict(micros, default=None, return_dtype=pl.Int64)


@functools.cache
def _parser() -> Any:
    from dateparser.date import DateDataParser  # Few logs need it, and it is slow to load.

    return DateDataParser(_LANGUAGES.split(), settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})


def _clocks(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Whether each clock is rounded to 12 and not to 1, so that AM and PM keep their sense; and what that takes off."""
    hour, minute, second = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False) for name in ("hour", "minute", "second")
    )
    is_noon = (hour >= 12).fill_null(False)
    seconds = 3600 * (hour - pl.when(is_noon).then(12).otherwise(1)) + 60 * minute + second.fill_null(0)
    is_valid = ((hour <= 24) & (minute < 60) & (second.fill_null(0) < 61)).fill_null(True)
    micros = pl.when(is_valid).then((seconds.fill_null(0) * _SECOND).round().cast(pl.Int64))
    found = text.str.extract_groups(_CLOCK).struct.unnest().select(is_noon=is_noon, micros=micros)
    return found["is_noon"], found["micros"]


def _days_after_anchor(numbers: pl.DataFrame, order: str) -> pl.Series:
    """The day of each numeric date: null if there is no such day, and 0 for a cell that has none."""
    first, date = pl.col("first"), pl.concat_str("first", "middle", "last", separator="-")
    form = "-".join(f"%{letter}" for letter in order)
    day = (
        pl.when(first.str.len_chars() == 4)
        .then(date.str.to_date("%Y-%m-%d", strict=False))
        .when(pl.col("last").str.len_chars() == 4)
        .then(date.str.to_date(form.replace("y", "Y"), strict=False) if order != "ymd" else None)
        .otherwise(date.str.to_date(form, strict=False))
    )
    # A spreadsheet swaps day and month where it can, and leaves the other dates as text.
    is_iso, last = first.str.len_chars() == 4, pl.col("last").cast(pl.Int64, strict=False)
    may_be_swapped = is_iso & (~is_iso).any() & (last.filter(is_iso) <= 12).all()
    day = pl.when(~may_be_swapped).then(day)
    since = pl.when(first.is_null()).then(0).otherwise(day.to_physical().cast(pl.Int64) - _ANCHOR_DAY)
    return numbers.select(since).to_series()
