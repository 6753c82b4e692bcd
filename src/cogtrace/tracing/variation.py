"""Estimating from a log how far students' own levels vary."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from cogtrace.model.answers import Answers
from cogtrace.model.arrays import Floats
from cogtrace.model.skillmap import SkillMap
from cogtrace.tracing.levels import LevelModel, Variation, empty_levels, fill_likelihoods

_ENOUGH_ANSWERS = 40_000  # for five numbers
# A deviation that faded faster would be the luck of one try, and no level.
LOWEST, HIGHEST = Variation(-5.0, 0.0, 0.0, 0.0, 0.0), Variation(5.0, 5.0, 5.0, 0.1, 5.0)
# A skill has few items, each of which a student may find hard for reasons of their own. That does not predict their
# other answers, so the likelihood misses it, yet it is part of their marks on the skill.
LEAST_SKILL_DEVIATION = 0.1
_PRIOR_SD = np.array(Variation(0.5, 0.5, 0.25, 0.05, 0.25))
_STEP = 0.01  # in prior standard deviations; float32 would lose a smaller one


def estimate_variation(model: LevelModel, q: SkillMap, answers: Answers, least_deviation: float = 0.0) -> Variation:
    """Return the variation with the highest posterior, under a normal prior about the model's own.

    `q` is the model's map. A variance of recent performance that is 0 stays so.
    """
    every = -(-len(answers) // _ENOUGH_ANSWERS)
    sample = replace(answers, norms=None).of_students(np.arange(0, answers.students, every))
    chunks, levels = sample.chunks(q), empty_levels(q.skills, q.skills)
    start = np.array(model.variation)
    if answers.occasion is not None:
        start = np.array(model.variation.without_order())
    lowest = LOWEST._replace(deviation=least_deviation)
    free = np.array([name != "recent" or value > 0 for name, value in zip(Variation._fields, start, strict=True)])

    def variation_at(point: Floats) -> Floats:
        values = start.copy()
        values[free] += point * _PRIOR_SD[free]
        return values

    def residuals(point: Floats) -> Floats:
        """Half the sum of their squares is minus the log posterior, so Gauss-Newton needs only a few passes."""
        trial = model._replace(variation=Variation(*variation_at(point).tolist()))
        likelihoods = [np.empty(len(chunk.item)) for chunk in chunks]
        for chunk, own in zip(chunks, likelihoods, strict=True):
            fill_likelihoods(trial, chunk, levels, own)
        return np.append(np.sqrt(-2 * np.log(np.concatenate(likelihoods).clip(max=1))), point)

    found = least_squares(
        residuals,
        np.zeros(free.sum()),
        jac=lambda point: approx_fprime(point, residuals, _STEP),
        bounds=((np.array([lowest, HIGHEST]) - start) / _PRIOR_SD)[:, free],
        method="dogbox",
        ftol=0.2 / len(sample),
        max_nfev=10,
    )
    # Rounded, so that the last bits of the linear algebra cannot change a model's file.
    return Variation(*variation_at(found.x).clip(lowest, HIGHEST).round(3).tolist())


def pooled(estimates: Sequence[Variation], answers: Sequence[int]) -> Variation:
    """Return the mean of the estimates, weighted by the answers behind each."""
    return Variation(*np.average(np.array(estimates), axis=0, weights=answers).round(3).tolist())
