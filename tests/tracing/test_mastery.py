"""Mastery, proficiency and status against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import norm

from cogtrace.model.answers import Answers
from cogtrace.tracing import mastery
from cogtrace.tracing.status import REASONS, STATUSES, reason_of, status_of

import naive
from states import GRADES, standings

THREE = [mastery.MASTERY, mastery.PROFICIENCY, mastery.KNOWN]
ITEMS = 4


class Oracle:
    """For the one student of `answers`, from every hidden path. `count` is how many of the answers are in."""

    def __init__(self, p, answers, level):
        self.p, self.answers, self.level = p, answers, level
        self.history, self.skills = naive.students(answers, p.q)[0], p.q.skill[answers.item]
        self.marks = self.share(answers.outcome) if p.variance else answers.outcome

    def share(self, score):
        return GRADES.to_user(score) / 100 if self.p.variance else expit(score)

    def posterior(self, count, skill):
        """(not known, known) by ability point, with the last chance to learn and not that to forget."""
        last = max(np.flatnonzero(self.skills[:count] == skill), default=None)
        found = naive.paths(self.p, [each._replace(practice=n != last) for n, each in enumerate(self.history[:count])])
        unknown, known = (sum(weight for weight, states in found if states[skill] == state) for state in (0, 1))
        learned = unknown * expit(self.p.rates[skill, 1]) * (last is not None)
        return np.array([unknown - learned, known + learned]) / (unknown + known).sum()

    def lasting(self, count, item):
        """The form and the memory with which the student would meet the item next, but for what soon passes."""
        a, weights = self.answers, self.p.history
        items, outcomes = np.append(a.item[:count], item), np.append(a.outcome[:count], 0)
        terms = naive.terms(replace(a, offsets=np.array([0, count + 1]), item=items, outcome=outcomes, time=None))[-1]
        terms[14:16] = np.log(21) / 4 * terms[[10, 13]]
        memory = min(a.norms.repeats, 1) * weights[10:16] @ terms[10:16]
        return weights[[1, 2, 5]] @ terms[[1, 2, 5]], max(memory, 0)

    def guessing_rate(self, count):
        return min((self.marks[:count].sum() + 1) / (count + 4), 0.5)

    def luck(self, count, skill):
        """The chance that the skill's answers were blind guesses."""
        likelihoods = np.exp(np.diff([naive.log_likelihood(self.p, [self.history[:n]]) for n in range(count + 1)]))
        ratios, suspected = np.ones(self.p.q.skills), 1.0
        for n, (mark, rate) in enumerate(zip(self.marks, map(self.guessing_rate, range(count)), strict=False)):
            ratios[self.skills[n]] *= rate**mark * (1 - rate) ** (1 - mark) / likelihoods[n]
            ratios, guesser = ratios.clip(max=np.exp(7)), np.prod(0.1 + 0.9 * ratios)
            suspected = min(suspected, guesser) if mark == 1 else guesser
        return expit(logit(0.005) + np.log(suspected)) * expit(logit(0.9) + np.log(ratios[skill]))

    def measures(self, count, skill):
        p, own, met = self.p, np.flatnonzero(self.p.q.skill == skill), np.flatnonzero(self.skills[:count] == skill)
        often = np.bincount(self.answers.item, minlength=ITEMS)[own] + 1e-9
        plain = [naive.Answer(item, 0, True, np.zeros(naive.TERMS)) for item in own]
        means = np.array([[naive.expected(p, each, skill, state) for state in (0, 1)] for each in plain])
        score, response = np.average(means, 0, often), 1.0
        if not p.variance:
            score, response = logit(score), np.average(means * (1 - means), 0, often) / (score * (1 - score))
        gain = max(p.history[:5] @ [0.3, 0.1, 0.02, 1, 0.15], 0)
        doubt = gain * p.variance / np.sqrt(2 * np.pi) if p.variance else gain
        spread = np.sqrt(0.05**2 + np.gradient(score, axis=1) ** 2 / 12 + response**2 * doubt)
        if len(met):
            form, memory = np.transpose([self.lasting(met[-1] + 1, item) for item in own])
            score = score + response * np.average(p.discrimination[own] * form + memory, weights=often)
        bar, weights = (
            GRADES.to_model(100 * self.level) if p.variance else logit(self.level),
            self.posterior(count, skill),
        )
        began = max(np.flatnonzero(self.marks[:count] < 1) + 1, default=0)  # the run of full marks
        in_run = len(met) and met[-1] >= began
        either = [weights] if in_run else [weights, self.posterior(began, skill)]
        chance = max(np.sum(each * norm.sf(bar, score, spread)) for each in either)
        proficiency = max(np.sum(each * self.share(score)) for each in either)
        if len(met) and not p.variance:
            luck = self.luck(count, skill)
            chance *= 1 - luck
            proficiency -= luck * max(proficiency - self.guessing_rate(count), 0)
        found = np.array([chance, proficiency, weights[1].sum()])
        if in_run:
            found[:2] = np.maximum(found, self.measures(met[-1], skill))[:2]
        return found


@pytest.mark.parametrize("kind", ["binary", "partial", "grades"])
@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from([0.5, 0.7]))
def test_the_three_numbers_are_as_defined(kind, seed, level):
    rng = np.random.default_rng(seed)
    p = naive.random_parameters(rng, ITEMS, 2, gaussian=kind == "grades")
    answers = naive.with_random_times(rng, naive.random_answers(rng, ITEMS, [6], kind)).with_history(kind == "grades")
    oracle, final = Oracle(p, answers, level), standings(p, answers, level=level)
    running = [oracle.measures(count, skill) for count, skill in enumerate(oracle.skills, start=1)]
    assert_allclose(standings(p, answers, True, level).values[:, THREE], running, rtol=0, atol=2e-5)
    assert_allclose(final.values[:, THREE], [oracle.measures(6, skill) for skill in final.skill], rtol=0, atol=2e-5)


def on_one_item(outcomes):
    return Answers(np.array([0, len(outcomes)]), np.zeros(len(outcomes), np.int32), np.array(outcomes, float), ITEMS)


@pytest.mark.parametrize("level", [0.7, 0.8])
def test_ten_full_marks_in_a_row_count_whatever_the_model_says(level):
    p = naive.random_parameters(np.random.default_rng(0), ITEMS, 1)
    p = p._replace(level=p.level - 6, history=0 * p.history)
    found = standings(p, on_one_item([0, *[1] * 11, 0]), True, level).values[:, mastery.MASTERY]
    assert_allclose(found, [*[0] * 10, 1 - level**11, 1 - level**12, 0], rtol=0, atol=1e-3)


def test_the_classic_model_keeps_the_mastery_of_the_textbooks():
    p, outcomes = naive.random_parameters(np.random.default_rng(0), ITEMS, 1, classic=True), [0, 0, *[1] * 12, 0, 1]
    (prior, learn), (guess, right) = expit(p.rates[0, :2]), expit(p.level[0])
    found = standings(p, on_one_item(outcomes), running=True, level=0.99).values
    known = naive.knowledge_tracing(prior, learn, guess, 1 - right, outcomes)[1]
    assert_allclose(found[:, mastery.MASTERY], known, rtol=0, atol=1e-9)
    assert_allclose(found[:, mastery.PROFICIENCY], guess + known * (right - guess), rtol=0, atol=1e-9)


def test_the_marks_of_a_standing_are_counted_from_the_skills_own_answers():
    rng = np.random.default_rng(0)
    p, answers = naive.random_parameters(rng, ITEMS, 2), naive.random_answers(rng, ITEMS, [40, 5], "partial")
    for student, skill, values in zip(*standings(p, answers), strict=True):
        own = slice(*answers.offsets[student : student + 2])
        on_skill = p.q.skill[answers.item[own]] == skill
        marks = answers.outcome[own][on_skill]
        wanted = [len(marks), len(marks), marks[-10:].mean(), marks[-1], on_skill[::-1].argmax()]
        assert_allclose(values[mastery.ANSWERS :], wanted, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("chance", "proficiency", "answers", "tries", "recent", "unreachable", "status", "reason"),
    [
        (0.99, 0.9, 2, 2, 1.0, False, "too few answers", None),
        (0.95, 0.9, 3, 3, 0.7, False, "mastered", None),
        (0.95, 0.9, 3, 3, 0.6, False, "mastered", "under the level"),
        (0.98, 0.5, 10, 10, 1.0, True, "mastered", "had full marks"),
        (0.94, 0.8, 3, 3, 0.6, True, "learning", None),
        (0.94, 0.8, 3, 3, 0.7, False, "learning", "leave doubt"),
        (0.10, 0.5, 10, 10, 0.9, True, "learning", "too hard"),
        (0.49, 0.4, 10, 10, 0.5, False, "stuck", None),
        (0.50, 0.4, 10, 10, 0.5, False, "learning", None),
        (0.10, 0.4, 10, 10, 0.6, False, "learning", None),
        (0.10, 0.4, 30, 9, 0.0, False, "learning", None),
    ],
)
def test_statuses_and_reasons(chance, proficiency, answers, tries, recent, unreachable, status, reason):
    row = np.zeros((1, mastery.COLUMNS))
    row[0, [mastery.MASTERY, mastery.PROFICIENCY]] = chance, proficiency
    row[0, [mastery.ANSWERS, mastery.TRIES, mastery.RECENT_SCORE]] = answers, tries, recent
    word = status_of(row)
    why = REASONS[reason_of(row, word, 0.7, np.array([unreachable]))[0]]
    assert STATUSES[word[0]] == status
    assert why is None if reason is None else reason in why
