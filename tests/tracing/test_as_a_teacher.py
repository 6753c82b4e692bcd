"""What a teacher expects of mastery, on fitted models."""

import warnings
from copy import copy

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import spearmanr

from cogtrace import CognitiveTracer, CogtraceWarning, InputError, LiveTracer, Report, load, read_log
from cogtrace.logs import write_table

from simulated import CLAMPED, log_of

OUT_OF_REACH = "Hardly anyone can reach the mastery level"


@pytest.fixture(scope="module")
def logs():
    plain, noise = log_of(), np.random.default_rng(0).random(6000)
    partial = plain.with_columns(correct=pl.Series(np.where(noise < 0.2, 2, 4 * plain["correct"].to_numpy())))
    return {"binary": plain, "partial": partial, "grades": log_of(grades=True)}


@pytest.fixture(scope="module")
def models(logs):
    return {kind: CognitiveTracer(**CLAMPED).fit(log) for kind, log in logs.items()}


kinds = pytest.mark.parametrize(("kind", "top"), [("binary", 1), ("partial", 4), ("grades", 100)])


@kinds
@pytest.mark.parametrize("practised", [1, 3], ids=["on one skill", "on all"])
def test_a_right_answer_never_lowers_its_own_skills_mastery(models, kind, top, practised):
    tracer, rng = LiveTracer(models[kind]), np.random.default_rng(0)
    for student in range(0, 100, 3):
        for item in rng.integers(18, size=rng.integers(40) * bool(student % 10)):
            tracer.record(student, f"i{item:03}", top * (rng.random() < student / 100))
        if student % 10:
            tracer.record(student, f"i{rng.integers(18):03}", 0)
        latest = tracer.mastery(student)
        for item in 3 * rng.integers(6, size=12) + rng.integers(practised, size=12):
            tracer.record(student, f"i{item:03}", top)
            after, own = tracer.mastery(student), f"topic {item % 3}"
            assert after[own] >= latest[own]
            latest = after


@kinds
def test_proficiency_is_on_the_scale_of_the_marks(models, logs, kind, top):
    table = models[kind].mastery(logs[kind])
    assert models[kind].summary_["outcome_type"] == kind
    marks = logs[kind].group_by("student", skill="topic").agg(marks=pl.col("correct").tail(10).mean() / top)
    table = table.join(marks, on=["student", "skill"])
    np.testing.assert_allclose(table["recent_marks"], table["marks"], rtol=0, atol=1e-9)
    assert abs((table["proficiency"] - table["marks"]).mean()) < 0.1
    assert spearmanr(table["proficiency"], table["marks"])[0] > 0.7
    assert table["proficiency"].is_between(table["proficiency_low"], table["proficiency_high"]).all()
    assert table.filter(status="mastered")["proficiency_low"].min() > 0.699
    assert table.filter(status="mastered")["marks"].mean() > 0.75
    assert table.filter(status="stuck")["proficiency"].mean() < 0.5


def test_at_one_sitting_mastery_follows_the_score_in_any_order_of_columns():
    rng = np.random.default_rng(0)
    right = rng.logistic(size=(200, 15)) < rng.normal(size=(200, 1)) - rng.normal(size=15)
    table = pl.DataFrame(right.astype(int), [f"q{item}" for item in range(15)]).with_row_index("student")
    logs = [read_log(each, layout="wide") for each in (table, table["student", *table.columns[:0:-1]])]
    model = CognitiveTracer(skills=1).fit(logs[0])
    found = model.mastery(logs[0])
    assert spearmanr(found["mastery"], right.sum(axis=1)[found["student"].cast(int)])[0] > 0.95
    np.testing.assert_allclose(found["recent_marks"], right.mean(axis=1)[found["student"].cast(int)], rtol=0, atol=1e-9)
    assert "stuck" not in found["status"]
    assert_frame_equal(model.mastery(logs[1]), found, check_exact=True)


def test_a_quiz_earns_no_credit_for_a_second_attempt_that_only_others_made():
    rng = np.random.default_rng(0)
    first = rng.logistic(size=(100, 9)) < rng.normal(0.5, 1, (100, 1))
    right = np.vstack([first, rng.random((50, 9)) < 0.95, np.zeros((2, 9))]).astype(int)
    table = pl.DataFrame(right, [f"q{item}" for item in range(9)])
    log = read_log(table.insert_column(0, pl.Series("student", [*range(100), *range(50), 100, 100])), layout="wide")
    found = CognitiveTracer(skills=1).fit(log).mastery(log)
    assert found.filter(pl.col("recent_marks") < 0.45)["proficiency"].max() < 0.6
    assert found.filter(status="stuck")["student"].to_list() == ["100"]


def out_of_reach(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CogtraceWarning)
        call()
    return [str(each.message) for each in caught if OUT_OF_REACH in str(each.message)]


def test_a_skill_that_is_too_hard_is_named_once_with_the_option(logs, tmp_path):
    kept = (pl.col("topic") != "topic 1") | pl.Series(np.random.default_rng(0).random(6000) < 0.3)
    log, model = logs["binary"].with_columns(pl.col("correct") * kept), CognitiveTracer(**CLAMPED)
    (message,) = out_of_reach(lambda: model.fit(log).mastery(log))
    assert "of 0.7 on 1 of 3 skills ('topic 1')" in message
    assert "lower --mastery-level" in message
    model.save(tmp_path / "model")
    assert out_of_reach(lambda: load(tmp_path / "model").mastery(log)) == [message]
    assert out_of_reach(lambda: LiveTracer(model)) == [message]
    assert out_of_reach(lambda: LiveTracer(model, mastery_level=0.2)) == []


@kinds
def test_the_warning_follows_the_level_into_files_and_is_absent_on_ordinary_logs(models, logs, kind, top, tmp_path):
    model = copy(models[kind])
    for level, warned in ((0.9999, True), (0.7, False)):
        model.set_params(mastery_level=level).save(tmp_path / "model")
        Report(model, logs[kind]).save(tmp_path / "report.html")
        model = load(tmp_path / "model")
        assert model.mastery_level == level
        assert (OUT_OF_REACH in "".join(model.summary_["warnings"])) == warned
        assert (OUT_OF_REACH in (tmp_path / "report.html").read_text("utf-8")) == warned


@pytest.mark.parametrize("level", [0, 1, 70, float("nan"), "0.7", None, True])
def test_a_level_that_is_no_share_is_refused(models, logs, level, tmp_path):
    model = copy(models["binary"]).set_params(mastery_level=level)
    for call, argument in ((model.fit, logs["binary"]), (model.mastery, logs["binary"]), (model.save, tmp_path / "m")):
        with pytest.raises(InputError, match="--mastery-level must be a number above 0 and under 1"):
            call(argument)


def test_files_keep_the_digits_that_rank_students(tmp_path):
    values = [0.0, 5e-324, 1.23456789012e-300, 2.3456789012e-30, 1 / 3, 1 - 2e-9, 1.0, None]
    names = ("mastery", "proficiency", "known", "prediction")
    write_table(pl.DataFrame(dict.fromkeys(names, values)), tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert lines[5:] == [
        "0.3333333333,0.3333333333,0.3333333333,0.333333",
        "0.999999998,0.999999998,0.999999998,1.000000",
        "1.0,1.0,1.0,1.000000",
        ",,,",
    ]
    np.testing.assert_allclose(pl.read_csv(tmp_path / "table.csv")["mastery"][:-1], values[:-1], rtol=1e-9, atol=0)
