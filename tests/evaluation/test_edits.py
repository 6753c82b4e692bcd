"""The gain of an edit, against the likelihood of the edited map by enumeration."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from cogtrace.discovery.corrections import _called_back
from cogtrace.discovery.engine.draft import Draft, applied
from cogtrace.model.answers import Answers
from cogtrace.model.arrays import offsets_of
from cogtrace.model.edits import Edits, edit_gains, edit_sums
from cogtrace.model.parameters import Spec
from cogtrace.model.priors import priors_of
from cogtrace.model.skillmap import from_entries, one_hot

import naive

ITEMS, SKILLS = 5, 3
# Item 0 has skills 0 and 1: keep them, add 2, drop 0, trade 1 for 2.
EDITS = Edits(np.zeros(4, int), np.array([-1, -1, 0, 1]), np.array([-1, 2, -1, 2]))


def case(kind, conjunctive, students=4, seed=0):
    """No student repeats an item. The skills share their levels, so that an edit changes the chains alone."""
    rng = np.random.default_rng(seed)
    p = naive.random_parameters(rng, ITEMS, SKILLS, gaussian=kind == "grades")
    p = p._replace(q=one_hot(np.arange(ITEMS) % SKILLS)._replace(conjunctive=conjunctive), level=p.level[[0, 0, 0]])
    outcome = naive.random_answers(rng, ITEMS, [ITEMS] * students, kind).outcome
    item = np.concatenate([rng.permutation(ITEMS) for _ in range(students)]).astype(np.int32)
    answers = Answers(offsets_of(np.full(students, ITEMS)), item, outcome, ITEMS).with_history(kind == "grades")
    rows = from_entries(np.append(np.arange(ITEMS), 0), np.append(p.q.skill, 1), np.ones(ITEMS + 1), SKILLS)
    return p, answers, rows._replace(conjunctive=conjunctive)


def edited(rows, number):
    edits = Edits(np.arange(ITEMS), *np.full((2, ITEMS), -1))
    edits.dropped[0], edits.added[0] = EDITS.dropped[number], EDITS.added[number]
    return applied(rows, edits)


@pytest.mark.parametrize("conjunctive", [True, False])
@pytest.mark.parametrize("kind", ["binary", "partial", "grades"])
def test_the_gain_is_the_change_in_likelihood(kind, conjunctive):
    p, answers, rows = case(kind, conjunctive)
    histories, shift = naive.students(answers), np.outer(np.arange(ITEMS) == 0, [0.4, 0.4])
    expected = [
        naive.log_likelihood(p._replace(q=edited(rows, number), deviation=p.deviation + shift), histories)
        - naive.log_likelihood(p, histories)
        for number in range(4)
    ]
    assert np.ptp(expected) > 0.02
    found = edit_sums(p, answers, rows, EDITS, np.full((4, 2), 0.4))[:, 0]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_at_one_sitting_no_edit_is_practice():
    p, answers, rows = case("binary", True)
    answers = replace(answers, occasion=np.zeros(len(answers), np.int32))
    histories = [[answer._replace(practice=False) for answer in each] for each in naive.students(answers)]
    expected = np.array([naive.log_likelihood(p._replace(q=edited(rows, number)), histories) for number in range(4)])
    found = edit_sums(p, answers, rows, EDITS, np.zeros((4, 2)))[:, 0]
    np.testing.assert_allclose(found, expected - naive.log_likelihood(p, histories), rtol=0, atol=1e-4)


def test_the_items_two_logits_are_fitted_for_each_edit():
    p, answers, rows = case("binary", True, students=300)
    p = p._replace(level=p.level * 0 + [-1.5, 1.5])
    answers = replace(answers, outcome=np.where(answers.item == 0, answers.outcome, np.arange(len(answers)) // 5 % 2))
    precision, gap = priors_of(Spec()).deviation[[[0, 1], [1, 2]]], 3 + np.diff(p.deviation[0])[0]

    def loss(shift, number):
        offset = p.deviation[0] + shift
        return offset @ precision @ offset / 2 - edit_sums(p, answers, rows, EDITS.take([number]), shift[None])[0, 0]

    limit = {"type": "ineq", "fun": lambda shift: gap + shift[1] - shift[0]}
    best = [-minimize(loss, np.zeros(2), (number,), "COBYLA", constraints=limit).fun for number in range(4)]
    assert min(np.array(best) + [loss(np.zeros(2), number) for number in range(4)]) > 15
    np.testing.assert_allclose(edit_gains(Spec(), p, answers, rows, EDITS), best, rtol=0, atol=1)


def test_items_that_make_up_most_of_another_labels_part_go_back():
    """Skill 2 is a part of label 1. Items 1 to 3 moved there from label 0, and item 4 to the rest of label 1."""
    rows = one_hot(np.array([0, 0, 0, 0, 0, 1, 1, 2]))
    edits = Edits(np.arange(8), np.array([-1, 0, 0, 0, 0, -1, -1, -1]), np.array([-1, 2, 2, 2, 1, -1, -1, -1]))
    p = naive.random_parameters(np.random.default_rng(0), 8, 3)._replace(q=applied(rows, edits))
    draft, deserted = _called_back(Draft(rows, edits, np.array([0, 1, 1]), p))
    assert draft.parameters.q.skill.tolist() == [0, 0, 0, 0, 1, 1, 1, 2]
    assert set(deserted) == {0}
