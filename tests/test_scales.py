"""What full marks are in a fit, and which logs an earlier model can go on with."""

import numpy as np
import polars as pl
import pytest

from cogtrace import CognitiveTracer, InputError, read_log
from cogtrace.estimator import options_of
from cogtrace.fitting.scales import off_scale, scale_of

DEFAULTS = options_of(CognitiveTracer())
RNG = np.random.default_rng(0)
OUT_OF_10, RIGHT = RNG.binomial(10, 0.8, 200), RNG.integers(2, size=200)


def frame(marks):
    return pl.DataFrame({"student": np.arange(len(marks)) // 10, "item": np.arange(len(marks)) % 5, "score": marks})


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([*OUT_OF_10, 15], "row 201: the outcome is 15"),
        ([*RIGHT, 2], "row 201: the outcome is 2"),
        ([*RNG.uniform(20, 95, 200), 850.0], "row 201: the outcome is 850"),
        (RIGHT + 3, "from 3 to 4.*--maximum"),
    ],
)
def test_full_marks_are_not_guessed(marks, message):
    with pytest.raises(InputError, match=message):
        scale_of(read_log(frame(marks)), DEFAULTS)


@pytest.mark.parametrize("marks", [OUT_OF_10, RNG.integers(55, 99, 200), RNG.binomial(10, 0.3, 200)])
def test_marks_that_span_a_scale_need_no_maximum(marks):
    assert scale_of(read_log(frame(marks)), DEFAULTS).highest == max(marks)


def test_extra_credit_does_not_move_a_stated_maximum():
    log = read_log(frame([*RIGHT * 10, 5, 12]), maximum=10)
    scale = scale_of(log, DEFAULTS)
    assert (scale.highest, scale.to_model(log.outcome).max(), off_scale(scale, log.outcome).any()) == (1, 1, False)


def test_a_refit_keeps_the_model_or_asks():
    earlier = CognitiveTracer(skills=1, quiet=True).fit(frame(RIGHT))
    refit = CognitiveTracer(from_model=earlier, quiet=True).fit(frame([0.5, *RIGHT[1:] * 1.0]))
    said = " ".join(refit.summary_["warnings"])
    assert ("takes part marks" in said, "started afresh" in str(refit.summary_)) == (True, False)
    with pytest.raises(InputError, match=r"earlier model was fitted on 0 or 1.*--afresh"):
        CognitiveTracer(from_model=earlier, quiet=True).fit(frame(OUT_OF_10))
