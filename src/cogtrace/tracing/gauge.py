"""A map's skills as yardsticks: what each kind of student would score on a skill's typical items."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from cogtrace.model import history, terms
from cogtrace.model.arrays import Flags, Floats, Ints, sums_by
from cogtrace.model.lanes import WIDTH
from cogtrace.model.outcomes import Scale
from cogtrace.model.tables import tabulate
from cogtrace.tracing.predictor import Predictor

LEVEL = 0.7
_LEAST_BLUR = 0.05  # logits, for the doubt in the parameters themselves
_LASTING_GAP = 20  # answers ago, at which the memory of an item counts toward proficiency
_STRONG = -2  # the ability point two standard deviations up


class Gauge(NamedTuple):
    """Scores are on the model's linear scale. Arrays of three axes are by skill, state and ability point."""

    score: Floats
    response: Floats  # how far the score moves with a shift of every item
    blur: Floats  # the variance that stands for the abilities between the points
    share: Floats  # (entries,): of its skill's answers
    sharpness: Floats  # (skills,): mean discrimination
    lasting: Floats  # (2, terms): the weights of the form and the memory that outlast the moment
    doubt: float  # the variance of true form about its estimate
    level: float  # a share of the marks
    bar: float  # the same, as a score
    zero: float  # a score on the model's scale is (share of marks - zero) / unit
    unit: float
    classic: bool


def gauge_of(predictor: Predictor, item_answers: Ints, scale: Scale, level: float) -> Gauge:
    """Of the reported map. Items past `item_answers` have had none; a skill of only those counts them equally."""
    parameters, weights, level = predictor.reported, predictor.reported.history, float(level)
    q, item, gaussian = parameters.q, parameters.q.entry_items(), bool(parameters.variance)
    weight = q.weight * (np.pad(item_answers, (0, q.items - len(item_answers)))[item] + 1e-9)
    share = weight / sums_by(q.skill, weight)[q.skill]
    average = sparse.csr_array((share, (q.skill, np.arange(len(share)))), shape=(q.skills, len(share)))
    eta = tabulate(parameters, binary=False).eta.astype(float)

    def mean(values: Floats) -> Floats:
        return (average @ values.reshape(len(values), -1)).reshape(q.skills, *eta.shape[1:])

    span = scale.highest - scale.lowest
    zero, unit = ((scale.zero - scale.lowest) / span, scale.unit / span) if gaussian else (0.0, 1.0)
    if gaussian:
        score, response = mean(eta), np.ones((q.skills, *eta.shape[1:]))
    else:
        chance = mean(expit(eta)).clip(1e-15, 1 - 1e-15)
        score, response = logit(chance), mean(expit(eta) * expit(-eta)) / (chance * (1 - chance))
    blur = _LEAST_BLUR**2 + (np.zeros(score.shape) if parameters.classic else np.gradient(score, axis=2) ** 2 / 12)
    lasting = _lasting(weights, min(predictor.norms.repeats, 1.0) if predictor.norms else 0.0)
    # Form that moves by g for a unit of surprise is the filter of a hidden form whose variance is g. A slump is half.
    moved = weights[: len(terms.DECAYS)] + np.array([weights[terms.SLUMP] / 2, 0, 0])
    gain = max(float(moved @ (1 - np.array(terms.DECAYS)) + weights[terms.LATEST]), 0.0)
    doubt = gain * parameters.variance / math.sqrt(2 * math.pi) if gaussian else gain  # a grade's surprise is a share
    bar = (level - zero) / unit if gaussian else float(logit(level))
    sharpness = average @ parameters.discrimination[item]
    return Gauge(score, response, blur, share, sharpness, lasting, doubt, level, bar, zero, unit, parameters.classic)


def _lasting(weights: Floats, repeats: float) -> Floats:
    """Form without its quickest terms; and memory some answers later, as far as items do come again."""
    lasting, gap = np.zeros((2, WIDTH)), np.log1p(_LASTING_GAP) / history.LOG_UNIT
    form, memory = [1, 2, terms.NOVICE], [terms.SEEN, terms.RIGHT, terms.WRONG, terms.LAST]
    lasting[0, form], lasting[1, memory] = weights[form], weights[memory]
    lasting[1, [terms.SEEN, terms.LAST]] += gap * weights[[terms.GAP, terms.FADED]]
    lasting[1] *= repeats
    return lasting


def out_of_reach(gauge: Gauge) -> Flags:
    """By skill: whether even a strong student who knows it, and has got each item right, is under the level."""
    if gauge.classic:
        return np.zeros(len(gauge.score), bool)
    once = np.zeros(WIDTH)
    once[[terms.SEEN, terms.RIGHT, terms.LAST]] = 1, 1, 0.5
    best = gauge.score[:, 1, _STRONG] + gauge.response[:, 1, _STRONG] * max(gauge.lasting[1] @ once, 0)
    return np.less(best, gauge.bar)
