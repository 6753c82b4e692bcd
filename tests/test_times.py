"""Times, from the log to the predictions."""

import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import log_loss

from cogtrace import CognitiveTracer, CogtraceWarning
from cogtrace.estimator import fitted_of

from simulated import CLAMPED, timed_log_of

pytestmark = pytest.mark.usefixtures("short_search")


@pytest.fixture(scope="module")
def logs():
    """Students to fit, and others."""
    log = timed_log_of(students=160)
    return log.head(5000), log.tail(3000)


@pytest.fixture(scope="module")
def timed(logs):
    return CognitiveTracer(**CLAMPED).fit(logs[0])


@pytest.fixture(scope="module")
def untimed(logs):
    return CognitiveTracer(**CLAMPED).fit(logs[0].drop("timestamp"))


def loss(model, log):
    return log_loss(log["correct"], model.predict(log)["prediction"])


def test_times_that_matter_lower_the_loss(timed, untimed, logs):
    assert (timed.summary_["times_used"], untimed.summary_["times_used"]) == (True, False)
    with warnings.catch_warnings(action="error", category=CogtraceWarning):
        assert loss(timed, logs[1]) < loss(untimed, logs[1]) - 0.015


def test_a_timed_model_predicts_without_times_and_says_so(timed, logs):
    bare = logs[1].drop("timestamp")
    with pytest.warns(CogtraceWarning, match="fitted with times, and the frame has none"):
        found = timed.predict(bare)
    usual = np.expm1(fitted_of(timed).predictor.norms.work)
    unbroken = bare.with_columns(timestamp=1_700_000_000 + usual * pl.int_range(pl.len()))
    assert (found["prediction"] - timed.predict(unbroken)["prediction"]).abs().max() < 1e-4
    with pytest.warns(CogtraceWarning, match="fitted with times"):
        timed.mastery(bare)


def test_a_model_fitted_without_times_ignores_them(untimed, logs):
    assert_frame_equal(untimed.predict(logs[1]), untimed.predict(logs[1].drop("timestamp")), check_exact=True)


@pytest.mark.parametrize("column", ["order_id", "timestamp"])
def test_an_order_column_is_not_a_clock(untimed, logs, column):
    numbered = logs[0].drop("timestamp").with_row_index(column)
    model = CognitiveTracer(**CLAMPED).fit(numbered[np.random.default_rng(0).permutation(len(numbered))])
    assert not model.summary_["times_used"]
    assert_frame_equal(model.predict(logs[1]), untimed.predict(logs[1]), check_exact=True)


def test_only_the_gaps_between_times_matter(timed, logs):
    later = logs[1].with_columns(pl.col("timestamp") + 1_000_000 * pl.col("student").rank("dense"))
    assert_frame_equal(timed.predict(later), timed.predict(logs[1]), check_exact=True)


def test_the_classic_model_uses_no_times(logs):
    classic, bare = CognitiveTracer(**CLAMPED, classic=True), logs[0].drop("timestamp")
    assert_frame_equal(classic.fit(logs[0]).predict(logs[1]), classic.fit(bare).predict(logs[1]), check_exact=True)
