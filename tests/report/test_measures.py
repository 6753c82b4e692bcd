"""The report's numbers, against slow and obvious counting."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cogtrace import CognitiveTracer, read_log
from cogtrace.estimator import without_blend
from cogtrace.report import grids, lines
from cogtrace.report.analysis import analyse


@pytest.fixture(scope="module")
def analysis(model, course):
    """The rows of students are interleaved."""
    return analyse(model, read_log(course.log.sort(pl.int_range(pl.len()).over("student"), maintain_order=True)))


@pytest.fixture(scope="module")
def runs(model, course):
    runs = defaultdict(list)
    for answer in without_blend(model).predict(course.log).iter_rows(named=True):
        runs[answer["student"], answer["skill"]].append(answer)
    return runs


def test_curves_are_mean_errors_by_opportunity(analysis, runs):
    for name, curve in zip(analysis.fitted.skills, analysis.curves, strict=True):
        own = [run for (_, skill), run in runs.items() if skill == name]
        assert curve.first.tolist() == [1, *(curve.last[:-1] + 1)]
        assert curve.last[-1] == sorted(map(len, own))[-10]
        for first, last, students, observed, predicted in zip(*curve[:5], strict=True):
            answers = [answer for run in own for answer in run[first - 1 : last]]
            assert students == sum(len(run) >= first for run in own)
            assert observed == pytest.approx(np.mean([1 - each["outcome"] for each in answers]), abs=1e-12)
            assert predicted == pytest.approx(np.mean([1 - each["prediction"] for each in answers]), abs=1e-12)
    assert any((curve.last > curve.first).any() for curve in analysis.curves)


def test_practice_after_mastery_counts_answers_that_follow_it(analysis, runs):
    expected = defaultdict(int)
    for (_, skill), run in runs.items():
        expected[skill] += sum(answer["mastery"] >= 0.95 for answer in run[2:-1])
    assert dict(analysis.skills.select("skill", "spare").rows()) == expected
    assert min(expected.values()) > 0


def test_stuck_students_have_practised_long_or_fail_plainly(analysis, runs):
    mastery = {(student, skill): value for student, skill, value, *_ in analysis.mastery.rows()}
    most_right = {4: 0, 5: 0, 6: 0, 7: 1, 8: 1, 9: 2, 10: 5}  # by the number of recent answers
    expected = {
        key
        for key, run in runs.items()
        if mastery[key] < 0.5 and sum(answer["outcome"] for answer in run[-10:]) <= most_right.get(len(run[-10:]), -1)
    }
    assert set(analysis.mastery.filter(status="stuck").select("student", "skill").rows()) == expected != set()


def test_calibration_groups_answers_by_tenths(analysis, runs):
    tenths = defaultdict(list)
    for run in runs.values():
        for answer in run:
            tenths[int(answer["prediction"] * 10)].append((answer["prediction"], answer["outcome"]))
    expected = [(*np.mean(pairs, axis=0), len(pairs)) for _, pairs in sorted(tenths.items())]
    np.testing.assert_allclose(np.transpose(lines.calibration_points(analysis)), expected, rtol=1e-12)


def test_misfits_are_doubtful_despite_their_answers(analysis, monkeypatch):
    confidence, items = np.ones(len(analysis.fitted.confidence)), analysis.fitted.items
    confidence[:4] = 0.4, 0.1, 0.1, 0.6
    answers = pl.col("item").replace_strict(items[:4], [10, 50, 9, 50], default=50)
    monkeypatch.setattr(analysis.model, "_fitted", replace(analysis.fitted, confidence=confidence))
    monkeypatch.setattr(analysis.model, "items_", analysis.model.items_.with_columns(answers=answers))
    assert sorted(replace(analysis).items.filter(flag="fits no skill well")["item"]) == items[:2].to_list()


def test_an_item_that_needs_all_its_skills_counts_toward_the_curve_of_each(course):
    first = course.skills.filter(skill="true skill 1")
    labels = pl.concat([course.skills, first.with_columns(skill=pl.lit("zeal"))])
    for combine in ("all", "mixture"):
        model = CognitiveTracer(labels=labels, keep_labels=True, combine=combine, threads=1).fit(course.log)
        analysis = analyse(model, read_log(course.log))
        both = [analysis.curves[analysis.fitted.skills.index_of(name)] for name in ("true skill 1", "zeal")]
        if combine == "all":
            np.testing.assert_allclose(both[0].observed, both[1].observed, atol=1e-12)
            assert both[1].students[0] == 80
        else:
            assert len(analysis.practice.answer) == len(course.log)
        assert len(analysis.trail) == len(course.log.join(labels, on="item"))


def test_items_are_together_whatever_their_skill_is_called():
    samples = np.array([[0, 0, 1], [2, 2, 2], [1, 1, 0], [0, 1, 1]])
    assert grids.together(samples).tolist() == [[1, 0.75, 0.25], [0.75, 1, 0.5], [0.25, 0.5, 1]]


def test_one_sitting_is_one_opportunity():
    marks = np.random.default_rng(0).random((30, 12)) < np.linspace(0, 1, 30)[:, None]
    log = read_log(pl.DataFrame(marks.astype(int), schema=[f"q{n}" for n in range(12)]), layout="wide")
    analysis = analyse(CognitiveTracer(skills=1, threads=1).fit(log), log)
    assert analysis.curves[0].students.tolist() == [30]
    assert analysis.skills.select("flag", "spare", "stuck").rows() == [("too little data", 0, 0)]


def test_a_skills_students_are_counted_as_in_the_table_of_mastery(model, course, write_page):
    """Most students stop after two answers on the first skill."""
    labelled = course.log.join(model.skills_["item", "skill"], on="item", maintain_order="left")
    first = labelled["skill"].min()
    late = (pl.col("skill") == first) & (pl.int_range(pl.len()).over("student", "skill") >= 2)
    log = labelled.filter(~late | (pl.col("student").rank("dense") <= 30)).drop("skill")
    own, page = model.mastery(log).filter(skill=first), write_page(model, log).read_text("utf-8")
    counts = dict(own["status"].value_counts().rows())
    assert (
        f"Of 80 students who practised it, {counts['mastered'] / 80:.0%} have mastered it, {counts['stuck']} are stuck "
        f"and 50 gave too few answers to say. Their mean proficiency is {own['proficiency'].mean():.0%}."
    ) in page
