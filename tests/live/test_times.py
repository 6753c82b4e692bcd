import time
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from cogtrace import InputError, LiveTracer
from cogtrace.results.times import seconds

MOMENT = 1_706_709_900  # 2024-01-31 14:05:00 UTC


@pytest.fixture
def far_from_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("far_from_utc")
@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (None, None),
        (0, 0),
        (MOMENT, MOMENT),
        (np.int64(MOMENT), MOMENT),
        (np.float32(1.5), 1.5),
        (1.23456789, 1.234568),
        ("2024-01-31T14:05:00Z", MOMENT),
        (" 2024-01-31 14:05 ", MOMENT),
        ("2024-01-31T15:05:00.25+01:00", MOMENT + 0.25),
        ("1970-01-02", 86_400),
        (date(1970, 1, 2), 86_400),
        (datetime(2024, 1, 31, 14, 5), MOMENT),
        (datetime(2024, 1, 31, 9, 5, tzinfo=timezone(timedelta(hours=-5))), MOMENT),
        (pd.Timestamp("2024-01-31 14:05"), MOMENT),
    ],
)
def test_a_time_becomes_seconds_since_1970(value, wanted):
    assert seconds(value) == wanted
    assert wanted is None or type(seconds(value)) is float


@pytest.mark.parametrize(
    "value",
    [
        *(True, np.True_, float("nan"), float("inf"), -float("inf"), -1, 1000 * MOMENT, 10**400, 1j, [MOMENT]),
        *("", "yesterday", str(MOMENT), "31/01/2024", "2024-02-30", "0001-01-01T00:00+10:00", b"2024-01-31"),
        *(datetime(1969, 12, 31, tzinfo=UTC), datetime.max, pd.NaT, np.timedelta64(5, "ns")),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_not_a_time_is_refused(value):
    with pytest.raises(InputError, match="The time must be"):
        seconds(value)


def test_a_tracer_refuses_a_bad_time_and_changes_nothing(model):
    tracer = LiveTracer(model)
    for call, arguments in ((tracer.record, ("item 01", 1)), (tracer.predict, ("item 01",)), (tracer.recommend, ())):
        call("second", *arguments, time=MOMENT)
        with pytest.raises(InputError, match="The time must be"):
            call("first", *arguments, time="soon")
    assert tracer.recommend("first", count=99) == tracer.recommend("new", count=99)
