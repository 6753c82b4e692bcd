from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from cogtrace import CognitiveTracer, InputError, LiveTracer
from cogtrace.cli.courses import numbered_course

from memory import bytes_kept

FIXED = {"prior": 0.3, "learn": 0.1, "guess": 0.2, "slip": 0.1}


def textbook_model(skills):
    """Item n is alone in skill n, and every parameter is held."""
    course = numbered_course(items=skills, skills=skills, students=4, answers=skills, order="fixed", seed=0)
    log = course.log.with_columns(pl.col("item").str.slice(5).cast(pl.Int64))
    labels = {str(item): f"skill {item}" for item in range(1, skills + 1)}
    return CognitiveTracer(labels=labels, keep_labels=True, classic=True, fix=FIXED, threads=1).fit(log)


@pytest.fixture(scope="module")
def textbook():
    with pytest.warns():
        return textbook_model(2000)


def test_one_answer_gives_the_textbook_update(textbook):
    tracer = LiveTracer(textbook)
    assert tracer.predict("first", "1") == pytest.approx(0.3 * 0.9 + 0.7 * 0.2)
    tracer.record("first", "1", 1)
    filtered = 0.27 / 0.41
    mastery = tracer.mastery("first")
    assert mastery["skill 1"] == pytest.approx(filtered + (1 - filtered) * 0.1)
    assert (len(mastery), mastery["skill 2"]) == (2000, pytest.approx(0.3))


def test_numbers_and_padded_text_are_the_same_ids_as_in_a_log(textbook):
    tracer = LiveTracer(textbook)
    tracer.record(7, np.int64(12), np.True_)
    tracer.record("other", "12", 1.0)
    assert tracer.predict(" 7 ", "12\n") == tracer.predict("other", 12) > tracer.predict("new", 12)


def test_a_state_grows_with_the_skills_met_and_not_with_the_model_or_the_history(textbook):
    tracer = LiveTracer(textbook)

    def practise():
        for turn in range(20_000):
            tracer.record(turn % 20, 1 + turn % 7, turn % 3 == 0)

    assert 100 < bytes_kept(practise) / 20 < 16_000


def test_an_unpractised_skill_follows_the_ability_shown_elsewhere(model, course):
    tracer = LiveTracer(model)
    for item in course.skills.filter(skill="true skill 1")["item"]:
        tracer.record("strong", item, 1)
    other = course.skills.filter(skill="true skill 2")["item"][0]
    assert tracer.predict("strong", other) > tracer.predict("new", other)
    assert tracer.mastery("strong")["true skill 2"] != tracer.mastery("new")["true skill 2"]


def test_an_erased_student_is_new_again_and_others_stay(model):
    tracer = LiveTracer(model)
    new = tracer.mastery("first")
    for student in ("first", "second"):
        tracer.record(student, "item 01", 1)
    tracer.erase("first")
    tracer.erase("never seen")
    assert tracer.mastery("first") == new != tracer.mastery("second")


def test_threads_can_share_a_tracer(model, course):
    alone, shared = LiveTracer(model), LiveTracer(model)
    students = course.log.partition_by("student")[:16]

    def follow(tracer, answers):
        return [(tracer.record(*answer), tracer.predict(*answer[:2])) for answer in answers.iter_rows()]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda answers: follow(shared, answers), students))
    assert together == [follow(alone, answers) for answers in students]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (("first", "item 01", 0.5), "outcome is 0.5, but the model was fitted on outcomes of 0 or 1"),
        (("first", "item 01", float("nan")), "outcome is nan"),
        (("first", "item 01", 10**400), "outcome is inf"),
        (("first", "item 01", "1"), "must be a number"),
        (("first", "item 01", None), "must be a number"),
        (("first", " ", 1), "The item must be text"),
        ((None, "item 01", 1), "The student must be text"),
        ((1.5, "item 01", 1), "The student must be text"),
    ],
)
def test_a_bad_answer_is_refused_and_changes_nothing(model, answer, message):
    tracer = LiveTracer(model)
    with pytest.raises(InputError, match=message):
        tracer.record(*answer)
    assert tracer.recommend("first", count=99) == tracer.recommend("new", count=99)


@pytest.mark.parametrize(
    "setting", [{"threshold": 95}, {"threshold": 0}, {"target": float("nan")}, {"target": "0.7"}, {"mastery_level": 70}]
)
def test_settings_are_probabilities(model, setting):
    with pytest.raises(
        InputError, match=f"The {next(iter(setting)).replace('_', ' ')} must be a number above 0 and under 1"
    ):
        LiveTracer(model, **setting)
