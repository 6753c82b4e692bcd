"""What the first screen says of marks and quizzes, against slow and obvious counting."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogtrace import read_log
from cogtrace.model.outcomes import Scale
from cogtrace.report import marks, outline, quiz
from cogtrace.report.regrouping import regroupings
from cogtrace.results.changes import changes_between

BINARY = Scale("binary", 0, 1, 0, 1)


def log_and_answers(rows):
    log = read_log(pl.DataFrame(rows, schema=["student", "item", "correct"], orient="row"))
    return log, marks.answers_table(log, BINARY)


def test_items_are_ranked_by_first_tries_and_the_seldom_tried_come_last():
    rows = [(f"s{n}", "drilled", outcome) for n in range(40) for outcome in (int(n < 8), 1, 1, 1)]
    rows += [(f"s{n}", "middling", n % 2) for n in range(40)] + [("s0", "rare", 0), ("s1", "rare", 0)]
    log, answers = log_and_answers(rows)
    assert marks.item_marks(answers, log).rows() == [
        ("drilled", 40, 0.2, True),
        ("middling", 40, 0.5, True),
        ("rare", 2, 0.0, False),
    ]


def test_a_student_is_behind_by_the_class_on_the_same_items_and_not_by_meeting_hard_ones():
    rows = [(f"a{n}", f"easy{item}", int(item >= 5 or n > 0)) for n in range(10) for item in range(10)]
    rows += [(f"b{n}", f"hard{item}", int((item + n) % 10 < 3)) for n in range(10) for item in range(10)]
    log, answers = log_and_answers([*rows, ("brief", "easy0", 0)])
    behind = marks.student_marks(answers, log, latest=False).filter("behind")
    assert behind["student", "right"].rows() == [("a0", 0.5)]


def test_practice_is_no_quiz(course):
    log = read_log(course.log)
    assert quiz.quiz_of(marks.answers_table(log, BINARY), log) is None


def test_reliability_is_cronbachs_alpha():
    rng = np.random.default_rng(0)
    scores = (rng.normal(size=(50, 1)) + rng.normal(size=(50, 6)) > 0).astype(float)
    covariance = np.cov(scores.T)
    between = covariance[~np.eye(6, dtype=bool)].mean()
    assert quiz.reliability(scores) == pytest.approx(6 * between / (covariance.diagonal().mean() + 5 * between))
    assert quiz.reliability(np.ones((50, 6))) is quiz.reliability(scores[:5]) is None


@given(st.integers(0, 1000), st.floats(0, 1))
def test_everyone_in_a_group_missed_all_its_questions_and_nobody_is_in_two(seed, share):
    missed = np.random.default_rng(seed).random((25, 9)) < share
    groups = quiz.groups_of(missed)
    assert all(
        missed[np.ix_(students, items)].all() and min(len(students), len(items)) >= 2 for items, students in groups
    )
    grouped = [student for group in groups for student in group.students]
    assert len(grouped) == len(set(grouped))


def test_groups_that_were_planted_are_found():
    missed = np.zeros((12, 8), bool)
    missed[:5, :3] = missed[5:9, 4:] = missed[9, 3] = True
    found = [(items.tolist(), students.tolist()) for items, students in quiz.groups_of(missed)]
    assert found == [([0, 1, 2], [0, 1, 2, 3, 4]), ([4, 5, 6, 7], [5, 6, 7, 8])]


def test_the_gist_of_a_long_item_is_its_question():
    assert outline.gist("A gym has trainers. " * 20 + "Which entity is weak? Gym | Class").startswith(
        "…Which entity is weak?"
    )


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("aaaabb", "aaccbb", ["“a” was split into “a” and “c”."]),
        ("aaaabb", "ddccbb", ["“a” was split into “c” and “d”."]),
        ("aabbcc", "aaaacc", ["“b” was merged into “a”."]),
        ("aabbcc", "ddddcc", ["“a” and “b” were merged into “d”."]),
        ("aaabbb", "aabbbb", []),
        ("aaabbb", "cccbbb", []),
    ],
)
def test_splits_and_merges_are_read_from_the_moved_items(before, after, said):
    maps = (pl.DataFrame({"item": list("123456"), "skill": list(each), "answers": 1}) for each in (before, after))
    assert regroupings(changes_between(*maps)) == said
