"""Each student's level on each topic, and how far it is from their own general level.

Topics may cut across skills, and a skill's chain would take up the very differences that are asked for. So the levels
are followed from the items' mean outcomes alone, in a model with one state and no learning.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from cogtrace.model.answers import Answers, Chunk
from cogtrace.model.arrays import Flags, Floats, Ints, owners, sums_by
from cogtrace.model.compiling import kernel
from cogtrace.model.history import PSEUDO_ANSWERS
from cogtrace.model.lanes import load, total
from cogtrace.model.parameters import ability_grid
from cogtrace.model.roll import index
from cogtrace.model.skillmap import one_hot
from cogtrace.model.steps import answers_of
from cogtrace.tracing.gauge import TAIL, Gauge, at_every_point, measures_of
from cogtrace.tracing.levels import (
    ABILITY,
    MEAN,
    PROBIT,
    STATES,
    UNKNOWN,
    VARIANCE,
    LevelModel,
    Levels,
    Variation,
    begin_levels,
    empty_levels,
    row_for,
    update_levels,
)

# Where a course is taken in order, a bad stretch is a weak topic, so recent performance has no term of its own.
TOPIC_VARIATION = Variation(slope=0.8, deviation=0.1, fade=0.0, recent=0.0, chain=False)
_LEVEL_VARIANCE = 1.2  # of students, typically; an item's mean outcome is flattened by it
_LEAST_GAP = 0.01  # a smaller one is rounding


class TopicLevels(NamedTuple):
    """A row for each student and topic with answers."""

    student: Ints
    topic: Ints
    answers: Ints
    mean_outcome: Floats  # on the model's scale
    proficiency: Floats
    gap: Floats
    weak: Flags


def topic_model(topic: Ints, item_answers: Ints, item_means: Floats, noise: float, variation: Variation) -> LevelModel:
    """Return the model of levels on any grouping of the items. Their means are on the model's scale."""
    q, usual = one_hot(topic), np.average(item_means, weights=item_answers)
    sums = item_answers * item_means
    of_topic = (sums_by(topic, sums) + PSEUDO_ANSWERS * usual) / (sums_by(topic, item_answers * 1.0) + PSEUDO_ANSWERS)
    mean = (sums + PSEUDO_ANSWERS * of_topic[topic]) / (item_answers + PSEUDO_ANSWERS)
    eta = mean if noise else logit(mean.clip(1e-4, 1 - 1e-4)) * np.sqrt(1 + PROBIT * _LEVEL_VARIANCE)
    prior = np.zeros((q.skills, STATES, 1))
    prior[:, UNKNOWN] = 1
    return LevelModel(
        offsets=q.offsets.astype(np.int64),
        group=topic.astype(np.int64),
        weight=q.weight,
        eta=at_every_point(np.repeat(eta[:, None, None], STATES, axis=1)),
        prior=at_every_point(prior),
        item_variance=np.zeros(q.skills),
        rates=np.zeros((q.skills, 2)),
        ability=at_every_point(ability_grid(classic=False)[None]),
        noise=float(noise),
        variation=variation,
    )


@kernel
def _follow(gauge: Gauge, chunk: Chunk, levels: Levels, student: Ints, topic: Ints, values: Floats) -> None:
    """For each student and topic listed, write proficiency, the deviation, and its variance given ability."""
    place = 0
    for own in range(len(chunk.offsets) - 1):
        begin_levels(gauge.model, levels)
        for number in range(*answers_of(chunk, own)):
            update_levels(gauge.model, levels, index(chunk.item[number]), chunk.outcome[number], chunk.practice[number])
        ability = load(levels.overall, 0, ABILITY)
        while place < len(student) and student[place] == own:
            row = row_for(gauge.model, levels, topic[place])
            values[place, 0] = measures_of(gauge, levels, row, index(topic[place]))[1]
            values[place, 1] = total(ability * load(levels.beliefs, row, MEAN + UNKNOWN))
            values[place, 2] = total(ability * load(levels.beliefs, row, VARIANCE + UNKNOWN))
            place += 1


def topic_levels(gauge: Gauge, answers: Answers) -> TopicLevels:
    """Return the levels after each student's last answer.

    A student's general level is the mean of those on their topics, by answers. So with one topic there is no gap.
    """
    q = one_hot(gauge.model.group)
    cells = owners(answers.offsets).astype(np.int64) * q.skills + q.skill[answers.item]
    cells, cell, count = np.unique(cells, return_inverse=True, return_counts=True)
    student, topic = np.divmod(cells, q.skills)
    values, first, levels = np.empty((len(cells), 3)), 0, empty_levels(q.skills, q.skills)
    for chunk in replace(answers, norms=None).chunks(q):
        own = slice(*np.searchsorted(student, [first, first + len(chunk.offsets) - 1]))
        _follow(gauge, chunk, levels, student[own] - first, topic[own], values[own])
        first += len(chunk.offsets) - 1
    proficiency, deviation, variance = values.T
    share = count / np.diff(answers.offsets)[student]
    gap = deviation - sums_by(student, share * deviation)[student]
    gap_variance = (1 - 2 * share) * variance + sums_by(student, share**2 * variance)[student]
    weak = gap < np.minimum(ndtri(TAIL) * np.sqrt(gap_variance.clip(min=0)), -_LEAST_GAP)
    return TopicLevels(student, topic, count, sums_by(cell, answers.outcome) / count, proficiency, gap, weak)
