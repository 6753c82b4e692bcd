"""Students' own levels on topics, and how far they vary."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from cogtrace import CognitiveTracer, CogtraceWarning, load, read_log
from cogtrace.estimator import fitted_of
from cogtrace.fitting.arrays import answers_of
from cogtrace.results.fitted import with_variation

from simulated import CLAMPED, log_of

STUDENTS, TOPICS, ITEMS = 150, 3, 60


def simulated_test(sd, grades=False):
    """A model with the true topics, its log, and each student's true deviation on each topic."""
    rng = np.random.default_rng(0)
    deviation, (student, item) = rng.normal(0, sd, (STUDENTS, TOPICS)), np.divmod(np.arange(STUDENTS * ITEMS), ITEMS)
    level = rng.normal(size=STUDENTS)[student] + deviation[student, item % TOPICS] - rng.normal(size=ITEMS)[item]
    level += rng.logistic(size=len(item))
    outcome = (50 + 6 * level).clip(0, 100).round() if grades else (level > 0) * 1
    frame = pl.DataFrame({"student": student, "item": item, "correct": outcome, "topic": item % TOPICS})
    model, log = CognitiveTracer(**CLAMPED).fit(frame), read_log(frame)
    fitted = fitted_of(model)
    fitted = replace(fitted, topic=fitted.reported.q.skill, topic_names=fitted.skills, topic_confidence=np.ones(ITEMS))
    return model._adopt(with_variation(fitted, answers_of(log, fitted.scale, fitted.items))), frame, deviation


@pytest.fixture(scope="module")
def differing():
    return simulated_test(1.0)


@pytest.fixture(scope="module")
def alike():
    return simulated_test(0.0)


@pytest.mark.parametrize("grades", [False, True])
def test_the_weak_are_found_and_are_truly_under_their_own_level(differing, grades):
    model, frame, deviation = simulated_test(1.0, grades) if grades else differing
    table = model.topic_mastery(frame)
    assert table.columns == ["student", "topic", "answers", "mean_outcome", "proficiency", "gap", "weak"]
    table = table.with_columns(pl.col("student", "topic").cast(int)).sort("student", "topic")
    true, weak = (deviation - deviation.mean(axis=1, keepdims=True)).ravel(), table["weak"].to_numpy()
    assert np.mean(true[weak] < 0) > 0.95
    assert np.mean(weak[true < -1]) > 0.5
    marks = frame.group_by("student", "topic").agg(pl.mean("correct")).sort("student", "topic")["correct"]
    assert_allclose(table["mean_outcome"], marks, rtol=0, atol=1e-9)
    assert (table["proficiency"] - marks / (100 if grades else 1)).abs().mean() < 0.04
    assert set(table["answers"]) == {ITEMS // TOPICS}


def test_nobody_is_weak_where_topics_do_not_differ(alike):
    model, frame, _ = alike
    table = model.topic_mastery(frame)
    assert table["weak"].mean() <= 0.01
    assert table["gap"].std() < 0.1


def test_a_topic_is_judged_on_all_its_answers_however_little_the_class_differs(alike):
    model, frame, _ = alike
    failed = frame.filter(student=0).with_columns(correct=(pl.col("topic") != 1) * 1)
    table = model.topic_mastery(failed)
    assert fitted_of(model).topic_variation.fade == 0
    assert table["weak"].to_list() == [False, True, False]
    assert table["proficiency"][1] < 0.25


def test_a_student_of_one_topic_has_no_gap_and_unseen_items_have_no_topic(differing):
    model, frame, _ = differing
    failed = frame.filter(student=0, topic=1).with_columns(correct=0).drop("topic")
    assert model.topic_mastery(failed).select("topic", "gap", "weak").rows() == [("1", 0, False)]
    with pytest.warns(CogtraceWarning, match="Unseen items"):
        table = model.topic_mastery(pl.concat([failed, failed.with_columns(pl.col("item") + 100)]))
    assert table.select("topic", "answers").rows() == [("1", ITEMS // TOPICS)]


def test_the_variation_is_estimated_and_kept_in_the_file(differing, tmp_path):
    model, frame, _ = differing
    fitted = fitted_of(model)
    assert not fitted.predictor.variation.chain
    assert fitted.predictor.variation.deviation == pytest.approx(1, abs=0.35)
    assert fitted.topic_variation.deviation == pytest.approx(1, abs=0.35)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").topic_mastery(frame).equals(model.topic_mastery(frame))
    assert load(tmp_path / "model").mastery(frame).equals(model.mastery(frame))


def test_students_with_two_states_keep_their_chain():
    variation = fitted_of(CognitiveTracer(**CLAMPED).fit(log_of())).predictor.variation
    assert variation.chain
    assert variation.deviation + variation.recent < 0.15
