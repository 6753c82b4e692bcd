"""Holding out each student's later answers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cogtrace
from cogtrace.evaluation import fsrs
from cogtrace.evaluation.folds import split
from cogtrace.evaluation.future import Future
from cogtrace.model.forgetful import study_log

ROWS = ["student-means", "fsrs", "one-skill"]


@pytest.fixture(scope="module")
def frame():
    return study_log(students=2, items=60, sessions=40, length=20, seed=0, stability=0.3)


@pytest.fixture(scope="module")
def future(frame):
    return Future(cogtrace.read_log(frame))


def test_the_later_reviews_are_scored_and_no_later_answer_is_trained_on(frame, future):
    later = pl.int_range(pl.len()).over("student") >= 560
    review = (pl.col("time").diff().over("student", "item") >= 43_200).fill_null(False)
    assert_array_equal(future.scored, frame.select(later & review).to_series())
    assert_array_equal(split(future.log, future.scored, "future").train.time, frame.filter(~later)["time"])


def test_a_forecast_is_what_a_tracer_says_as_the_session_begins(frame, future):
    model = cogtrace.CognitiveTracer(skills=1).fit(frame)
    tracer, wanted = cogtrace.LiveTracer(model), []
    for session in frame.iter_slices(20):
        wanted += [tracer.predict(session["student"][0], item, time=session["time"][0]) for item in session["item"]]
        for student, item, correct, time in session.iter_rows():
            tracer.record(student, item, correct, time=time)
    assert_allclose(future.forecasts(model), np.array(wanted)[future.scored], rtol=0, atol=1e-5)


def test_fsrs_sees_no_outcome_of_the_last_session(future):
    outcome = np.where(np.arange(1600) % 800 >= 780, 1 - future.log.outcome, future.log.outcome)
    assert_array_equal(fsrs.forecasts(Future(replace(future.log, outcome=outcome))), fsrs.forecasts(future))


def test_models_of_forgetting_beat_each_students_mean(frame, future):
    table = cogtrace.compare(frame, hold_out="future", models=ROWS, quiet=True)
    assert table.select("model", "held_out", "answers").rows() == [(row, "future", future.scored.sum()) for row in ROWS]
    assert table["log_loss"].arg_max() == 0
    assert (table["log_loss_low"] < table["log_loss"]).all()


def test_fsrs_gets_the_four_ratings_where_a_log_has_them(frame):
    rating = pl.when(pl.col("correct") == 1).then(2 + pl.col("time") % 3).otherwise(1)
    reviews = frame.head(800).select(card_id="item", review_rating=rating, review_time=pl.col("time") * 1000)
    assert_array_equal(fsrs.ratings_of(cogtrace.read_log(reviews)), reviews["review_rating"])
    table = cogtrace.compare(reviews, hold_out="future", models=["fsrs", "fsrs-ratings"], quiet=True)
    assert table["log_loss"].n_unique() == 2


def test_without_reviews_every_later_answer_is_scored(frame):
    with pytest.warns(cogtrace.CogtraceWarning, match="all later answers are scored"):
        table = cogtrace.compare(
            frame.with_columns(item=pl.format("i{}", "time")), hold_out="future", models=["student-means"], quiet=True
        )
    assert table["answers"].to_list() == [480]


@pytest.mark.parametrize(
    ("dropped", "options", "message"),
    [
        (["time"], {}, "needs the time of each answer"),
        ([], {"folds": 3}, "Leave out --folds"),
        ([], {"models": ["fsrs-ratings"]}, "needs the four ratings"),
        ([], {"models": ["pfa"], "labels": "item"}, "cannot forecast"),
        ([], {"models": ["fsrs"], "hold_out": "students", "folds": 2}, "needs --hold-out future"),
    ],
)
def test_what_cannot_be_done_is_refused(frame, dropped, options, message):
    with pytest.raises(cogtrace.InputError, match=message):
        cogtrace.compare(frame.drop(dropped), **{"hold_out": "future"} | options)


def test_without_the_extra_the_message_names_it(frame, monkeypatch):
    monkeypatch.setattr(fsrs, "is_installed", lambda: False)
    with pytest.raises(cogtrace.InputError, match=r"cogtrace\[fsrs\]"):
        cogtrace.compare(frame, hold_out="future", models=["fsrs"])
