"""The plots that are points and lines: learning curves, a student's path, calibration and a quiz's scores."""

import math

import numpy as np
import polars as pl

from cogtrace.model.arrays import Floats, Ints, sums_by
from cogtrace.report.analysis import Analysis
from cogtrace.report.curves import FEWEST_STUDENTS, Curve
from cogtrace.report.quiz import Quiz
from cogtrace.report.rendering import Plot, axis_label, count, cut_apart, render
from cogtrace.tracing.status import THRESHOLD

_PATH_ANSWERS, _PATH_SKILLS = 150, 6
_CALIBRATION_POINTS = 10
_MOST_SERIES = 6


def _errors(binary: bool) -> str:
    return "Wrong answers" if binary else "Marks lost"


def _top(*errors: Floats) -> float:
    highest = max(np.nan_to_num(each).max(initial=0) for each in errors)
    return 0.4 if highest <= 0.4 else 0.8 if highest <= 0.8 else 1.0


def learning_curve(curve: Curve, skill: str, binary: bool) -> Plot:
    pooled, thin = bool((curve.last > curve.first).any()), curve.students < FEWEST_STUDENTS
    svg = render(
        "curve.svg",
        title=f"Learning curve of {skill}",
        measure=_errors(binary),
        top=_top(curve.observed, curve.predicted),
        predicts=not np.isnan(curve.predicted).any(),
        points=list(zip(*(each.tolist() for each in (*curve[:5], thin)), strict=True)),
    )
    notes = [
        *(["Later points pool the opportunities up to the next."] if pooled else []),
        f"Hollow points have under {FEWEST_STUDENTS} students."
        if thin.any()
        else f"The curve stops where under {FEWEST_STUDENTS} students are left.",
    ]
    return Plot(svg, " ".join(notes))


def before_and_after(before: dict[str, Curve], after: dict[str, Curve], binary: bool) -> list[Plot]:
    """Two plots on the same axes, in which a skill keeps its colour. None if nobody practised twice."""
    curves = [*before.values(), *after.values()]
    last = max(int(curve.first.max(initial=1)) for curve in curves)
    if last == 1:
        return []
    names = list(before | after)
    labels = dict(zip(names, cut_apart(names, 52), strict=True))
    ticks = [tick for power in range(7) for step in (1, 2, 5) if (tick := step * 10**power) <= last]
    plots = []
    for title, side in (("Before: your labels", before), ("After: with every finding applied", after)):
        series = [
            (
                labels[name],
                names.index(name),
                list(zip(np.log(curve.first) / math.log(last), curve.observed, curve.students.tolist(), strict=True)),
            )
            for name, curve in list(side.items())[:_MOST_SERIES]
        ]
        svg = render(
            "curves.svg",
            title=title,
            measure=_errors(binary),
            top=_top(*(curve.observed for curve in curves)),
            series=series,
            ticks={tick: math.log(tick) / math.log(last) for tick in ticks},
            fewest=FEWEST_STUDENTS,
        )
        plots.append(Plot(svg, f"Shown: {len(series)} of {len(side)} skills." if len(series) < len(side) else ""))
    return plots


def student_path(analysis: Analysis, hide_id: bool) -> Plot:
    """Of the analysis' only student."""
    trail, answers = analysis.trail.filter(pl.col("answer") < _PATH_ANSWERS), len(analysis.log)
    skills = trail.group_by("skill", maintain_order=True).agg(pl.col("answer") + 1, "mastery", "score")
    chosen = skills.filter((-pl.col("answer").list.len().cast(pl.Int64)).rank("ordinal") <= _PATH_SKILLS)
    names = cut_apart(analysis.fitted.skills.gather(chosen["skill"]), 70)
    steps = min(answers, _PATH_ANSWERS)
    svg = render(
        "path.svg",
        title="One student's mastery, answer by answer",
        lanes=[(name, list(zip(*row[1:], strict=True))) for name, row in zip(names, chosen.rows(), strict=True)],
        steps=steps,
        ticks=_ticks(steps),
        mastered=THRESHOLD,
        kinds=("right", "wrong") if analysis.fitted.scale.kind == "binary" else ("half marks or more", "under half"),
    )
    who = "one student" if hide_id else f"the student “{axis_label(analysis.log.students[0], 60)}”"
    caption = f"Mastery after each answer by {who}."
    if steps < answers:
        caption += f" Shown: the first {steps:,} of {answers:,} answers."
    if len(chosen) < len(skills):
        caption += f" Of the {len(skills):,} skills in them, these are the {len(chosen)} most practised."
    if steps < answers or len(chosen) < len(skills):
        caption += " The model's predict gives mastery after every answer."
    return Plot(svg, caption)


def spread(quiz: Quiz) -> Plot:
    """Return the bar chart of a quiz's scores."""
    bars = quiz.bars()
    measure = "Score" if "0%+" in bars else f"Marks, out of {quiz.questions}"
    caption = "Each student's first answer to each question, as a share of those answered." if quiz.retaken else ""
    if left_out := len(quiz.unfinished):
        caption += f" Left out, having answered under half of the questions: {count(left_out, 'student')}."
    return Plot(render("spread.svg", title="The spread of scores", bars=bars, measure=measure), caption.strip())


def _ticks(last: int) -> list[int]:
    every = next(step * 10**power for power in range(10) for step in (1, 2, 5) if last <= 8 * step * 10**power)
    return sorted({1, *range(every, last + 1, every)})


def calibration_points(analysis: Analysis) -> tuple[Floats, Floats, Ints]:
    """The mean prediction, the mean score and the number of answers, in each tenth of the scale that has any."""
    prediction, score = (each.to_numpy() for each in analysis.trail.filter("main").select("prediction", "score"))
    tenth = (prediction * _CALIBRATION_POINTS).astype(int).clip(0, _CALIBRATION_POINTS - 1)
    answers = np.bincount(tenth)
    held = answers > 0
    predicted, observed = (sums_by(tenth, each)[held] / answers[held] for each in (prediction, score))
    return predicted, observed, answers[held]


def calibration(analysis: Analysis) -> Plot:
    """On the students that the fit held out, or on this log's if it is another or there were none."""
    bins = (analysis.fitted.summary["held_out"] or {}).get("calibration")
    if bins and analysis.own_log:
        predicted, observed, answers = (
            np.array([each[key] for each in bins]) for key in ("predicted", "observed", "answers")
        )
        whose = "by held-out students, from models fitted to the others"
    else:
        predicted, observed, answers = calibration_points(analysis)
        whose = (
            "by the students that the model was fitted on, which is an easy test"
            if analysis.own_log
            else "in this log, which is a fair test if the model was not fitted on them"
        )
    svg = render(
        "calibration.svg",
        title="Calibration: observed against predicted",
        measure="share right" if analysis.fitted.scale.kind == "binary" else "share of full marks",
        points=zip(predicted, observed, answers.tolist(), 3 + 6 * np.sqrt(answers / answers.max()), strict=True),
    )
    gap = 100 * np.average(np.abs(predicted - observed), weights=answers)
    return Plot(
        svg,
        f"Predictions of {count(int(answers.sum()), 'answer')} {whose}. Larger points hold more. On the "
        f"diagonal, a prediction means what it says; these are off it by {gap:.1f} percentage points on average.",
    )
