"""Whether a log shows forgetting. Where it does not, nothing in the model fades."""

from dataclasses import replace
from typing import Any

import numpy as np

from cogtrace.model import em
from cogtrace.model.answers import Answers
from cogtrace.model.parameters import Parameters, Spec
from cogtrace.model.terms import IS_FADING, flat
from cogtrace.tracing.forecast import RETURN, days_away
from cogtrace.tracing.predictor import Predictor

FADES, NONE, TOO_SHORT, NO_TIMES = "fades", "none", "too little time", "no times"
# Of the log posterior. With about half of the seven weights held at their limit, chance gives this once in a hundred.
_LEAST_GAIN = 6.0
_FEWEST_RETURNS, _ENOUGH_RETURNS = 30, 200  # to look for forgetting, and to say that there is none
_LONGEST = 0.99  # the quantile that stands for the longest gaps, since a handful of answers show nothing


def with_forgetting_tested(
    spec: Spec, predictor: Predictor, answers: Answers, earlier: dict[str, Any] | None = None
) -> tuple[Predictor, dict[str, Any]]:
    """The predictor, which fades only if these answers show that they do, and the summary's statement of that.

    `earlier` is the statement of a model that this one continues.
    """
    if predictor.norms is None or not predictor.norms.timed:
        return predictor, _statement(NO_TIMES, 0, None)
    days = days_away(answers, predictor.reported.q.main_skills())
    days, before = days[days >= RETURN], earlier or _statement(NO_TIMES, 0, None)
    returns = max(len(days), before["returns"])
    longest = max(float(np.quantile(days, _LONGEST)) if len(days) else 0.0, before["longest_gap_days"] or 0.0)
    if before["status"] == FADES and len(days) < before["returns"]:
        return predictor, _statement(FADES, returns, longest, before["mean_fade"])
    enough = len(days) >= _FEWEST_RETURNS
    if before["status"] == FADES or (enough and _gain(spec, predictor.reported, answers) > _LEAST_GAIN):
        terms = flat(answers.terms_under(predictor.reported.q)).mean(axis=0, dtype=float)
        return predictor, _statement(FADES, returns, longest, float(terms @ (predictor.reported.history * IS_FADING)))
    maps = tuple(each._replace(history=np.where(IS_FADING, 0.0, each.history)) for each in predictor.maps)
    status = NONE if returns >= _ENOUGH_RETURNS else TOO_SHORT
    return predictor._replace(maps=maps), _statement(status, returns, longest or None)


def _gain(spec: Spec, fitted: Parameters, answers: Answers) -> float:
    """How much better the map fits with fading than without."""
    expect, effort = em.Expectation(fitted, answers), em.ENOUGH._replace(discriminating=0)
    fading = em.climb(spec, fitted, expect, effort)
    return fading.objective - em.climb(replace(spec, fades=False), fading.parameters, expect, effort).objective


def _statement(status: str, returns: int, longest: float | None, fade: float = 0.0) -> dict[str, Any]:
    returned = f"{returns:,} answers that came 12 hours or more after the last on their item or skill"
    span = "a day" if round(longest or 0) <= 1 else f"{longest:,.0f} days"
    text = {
        FADES: f"Recall fades with time away. This rests on {returned}, with gaps of up to about {span}.",
        NONE: f"Nothing fades: the {returned} show no forgetting, over gaps of up to about {span}.",
        TOO_SHORT: "Nothing fades: too few answers came after a break of 12 hours or more to tell what is forgotten.",
        NO_TIMES: "Nothing fades: the model uses no times.",
    }[status]
    return {"status": status, "text": text, "returns": returns, "longest_gap_days": longest, "mean_fade": fade}
