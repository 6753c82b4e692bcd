"""The report's section on forgetting: recall after a break, observed against predicted, and what falls due."""

import math
from typing import Any, NamedTuple

import numpy as np

from cogtrace.logs import Log
from cogtrace.model.forgetting import DAY
from cogtrace.model.workers import SERIAL
from cogtrace.report.analysis import Analysis
from cogtrace.report.rendering import Plot, count, render
from cogtrace.results.prediction import Aligned
from cogtrace.tracing.forecast import RETURN, by_gap
from cogtrace.tracing.review import RETENTION

_MOST_ANSWERS, _FEWEST_STUDENTS = 20_000, 50  # of the sample that stands for a large log
_WAITS = {"At the last answer": 0, "In 1 week": 7, "In 2 weeks": 14, "In 4 weeks": 28, "In 12 weeks": 84}  # days
_FEW = 50  # answers, under which a point is hollow


class Outlook(NamedTuple):
    """Of the items that a student has met, if none of them is reviewed meanwhile."""

    when: str
    recall: float
    due: float  # items, for the average student
    due_share: float
    extrapolated: bool


class Section(NamedTuple):
    curve: Plot | None
    outlook: list[Outlook]
    students: int  # behind the outlook
    retention: float = RETENTION


def section_of(analysis: Analysis) -> Section | None:
    """Return None unless the model fades and the log has times."""
    fitted, log = analysis.fitted, analysis.log
    if fitted.fading is None or log.time is None:
        return None
    every = min(math.ceil(len(log) / _MOST_ANSWERS), math.ceil(len(log.students) / _FEWEST_STUDENTS))
    log = log.select_students(np.arange(len(log.students)) % every == 0)
    aligned, students = Aligned(fitted, log, analysis.model.mastery_level, SERIAL), len(log.students)
    return Section(_curve(analysis, log, aligned), _outlook(aligned, students, fitted.fading.reach), students)


def _outlook(aligned: Aligned, students: int, reach: float) -> list[Outlook]:
    practised, waits = aligned.practised(), DAY * np.array(list(_WAITS.values()))
    times = practised.latest + waits[:, None]
    recalls = practised.recall(np.tile(practised.everyone, len(waits)), times.ravel()).reshape(times.shape)
    rows = []
    for when, wait, recall in zip(_WAITS, waits, recalls, strict=True):
        due = recall < RETENTION
        rows.append(Outlook(when, float(recall.mean()), due.sum() / students, due.mean(), wait > reach))
    return rows


def _curve(analysis: Analysis, log: Log, aligned: Aligned) -> Plot | None:
    bands = (analysis.fitted.summary.get("later_answers") or {}).get("by_gap")
    whose = "from the last 30% of the log, forecast by a model fitted to the rest"
    if not (bands and analysis.own_log):
        bands = _bands(analysis, log, aligned)
        whose = "that the model was fitted on, which is an easy test" if analysis.own_log else "in this log"
    if not bands:
        return None
    points = [band | {"label": _label(band), "thin": band["answers"] < _FEW} for band in bands]
    measure = "Share right" if analysis.fitted.scale.kind == "binary" else "Share of full marks"
    svg = render("forgetting.svg", title="Forgetting curve: observed against predicted", measure=measure, points=points)
    caption = f"{count(sum(band['answers'] for band in bands), 'answer')} after a break {whose}."
    if bands[-1]["predicted"] > bands[0]["predicted"]:
        caption += " The curve need not fall: it is the well-known items that were left longest."
    return Plot(svg, caption)


def _bands(analysis: Analysis, log: Log, aligned: Aligned) -> list[dict[str, Any]]:
    scale = analysis.fitted.scale
    days = aligned.days_away()
    returns = np.flatnonzero(days >= RETURN)
    forecasts = (aligned.forecasts(returns) - scale.lowest) / (scale.highest - scale.lowest)
    return by_gap(days[returns], scale.to_share(scale.to_model(log.outcome[returns])), forecasts)


def _label(band: dict[str, Any]) -> str:
    start = "½" if band["from_days"] == RETURN else band["from_days"]
    return f"{start}+" if band["to_days"] is None else f"{start} to {band['to_days']}"
