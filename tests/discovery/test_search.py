"""Simulate, then recover."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from cogtrace import CognitiveTracer
from cogtrace.discovery import candidates, holdout
from cogtrace.discovery.candidates import ONE_SKILL, Candidate
from cogtrace.discovery.clustering import renumbered
from cogtrace.discovery.engine.draft import draft_of
from cogtrace.discovery.engine.items import swept
from cogtrace.discovery.engine.skills import merge, split
from cogtrace.discovery.evidence import ANSWERS, Evidence
from cogtrace.discovery.hints import Hints
from cogtrace.fitting.arrays import answers_of
from cogtrace.logs import read_log
from cogtrace.model.outcomes import choose_scale
from cogtrace.model.parameters import Spec
from cogtrace.model.skillmap import from_entries, one_hot
from cogtrace.model.workers import SERIAL
from cogtrace.results.verdict import _strength

from simulated import agreement, log_of

TRUTH = np.arange(24) % 4


@pytest.mark.parametrize(
    ("unit", "classic"),
    [(None, False), (np.arange(24) // 8, False), (np.arange(24) // 8, True)],
    ids=["shuffled", "misleading units", "misleading units, classic"],
)
def test_the_answers_give_the_map(unit, classic):
    model = CognitiveTracer(classic=classic).fit(log_of(24, 4, students=200, unit=unit))
    assert agreement(model.skills_, 4) == 1
    verdict, held_out = model.summary_["verdict"], model.summary_["held_out"]
    assert (verdict["strength"], verdict["sources"]) == ("strong", ["answers"])
    assert f"adjusted Rand index {verdict['repeatability']:.2f}" in verdict["text"]
    assert verdict["repeatability"] > 0.7
    assert model.skills_["confidence"].mean() > 0.9
    assert held_out["map"]["log_loss"] < held_out["one_skill"]["log_loss"] - 0.03


@pytest.fixture(scope="module")
def by_units():
    log = log_of(300, 10, students=40, answers=63, unit=np.arange(300) % 10)
    return log, CognitiveTracer().fit(log)


def test_another_seed_gives_the_same_map(by_units):
    log, model = by_units
    first, second = (each.skills_.sort("item")["skill"] for each in (model, CognitiveTracer(seed=1).fit(log)))
    assert first.n_unique() > 1
    assert adjusted_rand_score(first, second) > 0.9


def test_practice_order_gives_the_map_where_items_are_rare(by_units):
    model = by_units[1]
    assert agreement(model.skills_, 10) > 0.8
    assert model.summary_["verdict"]["sources"][0] == "practice order"


def test_a_map_that_would_not_repeat_has_no_strong_evidence():
    assert [_strength(10, repeatability) for repeatability in (None, 0.9, 0.6, 0.3)] == [
        *("strong", "strong", "moderate", "weak")
    ]


def test_a_table_of_contents_is_not_taken_for_skills():
    model = CognitiveTracer().fit(log_of(24, 1, students=150, unit=TRUTH))
    assert model.summary_["skills"] == 1
    assert model.summary_["verdict"]["text"] == "These answers show no separate skills."


def test_a_candidate_that_ended_in_one_skill_is_not_followed_into_several(monkeypatch):
    """On the folds each pooled map is one skill, fitted better than the plain one; on everyone it would be several."""
    build = candidates.build

    def erratic(candidate, job, evidence, rng, like=None):
        if candidate.kind == ONE_SKILL and len(evidence.answers) < 150 * 50:
            return evidence.one_skill._replace(level=evidence.one_skill.level + 0.5)
        return evidence.one_skill if candidate.resolution else build(candidate, job, evidence, rng, like)

    monkeypatch.setattr(candidates, "build", erratic)
    assert CognitiveTracer().fit(log_of(24, 1, students=150, unit=TRUTH)).summary_["skills"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_test_of_one_trait_has_one_skill_and_no_order(seed):
    rng = np.random.default_rng(seed)
    right = rng.logistic(size=(400, 15)) < rng.normal(size=(400, 1)) - np.linspace(-2, 2, 15)
    table = pl.DataFrame(right.astype(int), [f"q{item}" for item in range(15)]).with_row_index("student")
    summary = CognitiveTracer().fit(read_log(table, layout="wide")).summary_
    assert summary["skills"] == 1
    tried = " ".join(each["map"] for each in summary["held_out"]["candidates"])
    assert "answers" in tried
    assert "order" not in tried
    assert "carry-over" not in tried


@pytest.mark.parametrize("wrong", [0, 6])
def test_labels_stand_except_where_the_answers_are_against_them(wrong):
    labels = {f"i{item:03}": f"topic {(item + (item < wrong)) % 4}" for item in range(24)}
    model = CognitiveTracer(labels=labels).fit(log_of(24, 4, students=150))
    assert agreement(model.skills_, 4) == 1
    assert (model.summary_["held_out"]["chosen"] == "labels") == (not wrong)


def test_labels_that_do_no_worse_than_one_skill_stand_with_that_verdict():
    labels = {f"i{item:03}": f"topic {item % 4}" for item in range(24)}
    log = log_of(24, 1, students=12, answers=12)
    summary = CognitiveTracer(labels=labels).fit(log).summary_
    assert (summary["skills"], summary["verdict"]["strength"]) == (4, "none")


def test_rare_items_are_grouped_by_the_shape_of_their_wording():
    log, rng = log_of(24, 3, students=60), np.random.default_rng(0)
    shapes = {"topic 0": "{}x = {}", "topic 1": "x + {} = {}", "topic 2": "{} - {}"}
    steps = [shapes[topic].format(*rng.integers(1000, size=2)) for topic in log["topic"]]
    log = log.select("student", "correct", item=pl.Series(steps), skill="topic")
    verdict = CognitiveTracer().fit(log).summary_["verdict"]
    assert verdict["strength"] == "untested"
    assert verdict["text"] == (
        "Most items have one or two answers, so they are too rare to be grouped by answers. "
        "Give --labels (the file has 'skill'), or their text with --item-text (try 'item')."
    )
    found = CognitiveTracer(item_text="item").fit(log).skills_.join(log.unique("item"), on="item")
    assert adjusted_rand_score(found["skill"], found["skill_right"]) > 0.95


def test_items_learned_one_by_one_come_with_a_grouped_map():
    model = CognitiveTracer().fit(log_of(12, 12, students=200, answers=80))
    assert model.summary_["skills"] == 12
    assert "one by one" in model.summary_["verdict"]["text"]
    assert len(model.grouped_skills_) == 12
    assert 1 < model.grouped_skills_["skill"].n_unique() < 12


def test_an_item_seen_by_three_students_is_not_placed_with_certainty():
    log = log_of(40, 4, students=200)
    rare = pl.col("item") >= "i032"
    log = log.filter(~rare | (pl.int_range(pl.len()).over("item") < 3))
    skills = CognitiveTracer().fit(log).skills_
    assert skills.filter(rare)["confidence"].mean() < 0.7
    assert skills.filter(~rare)["confidence"].mean() > 0.95


def test_items_that_mix_two_skills(monkeypatch):
    monkeypatch.setattr(holdout, "_ENOUGH_TO_SCORE", 1)
    q = from_entries(np.append(np.arange(18), [0, 1]), np.append(np.arange(18) % 3, [1, 2]), np.ones(20), 3)
    skills = CognitiveTracer().fit(log_of(students=1600, answers=30, q=q)).skills_
    mixed = skills.filter(pl.col("weight") < 1)
    assert sorted(mixed["item"]) == ["i000", "i000", "i001", "i001"]
    assert (mixed["weight"] - 0.5).abs().max() < 0.15
    assert mixed["confidence"].min() > 0.9


def test_skills_are_found_inside_units_that_each_hold_three(monkeypatch):
    monkeypatch.setattr(holdout, "_ENOUGH_TO_SCORE", 1)
    log = log_of(120, 12, students=200, answers=84, unit=np.arange(120) % 4)
    assert agreement(CognitiveTracer().fit(log).skills_, 12) > 0.9


@pytest.fixture(scope="module")
def evidence():
    log = read_log(log_of(24, 4, students=200))
    return Evidence(Spec(), answers_of(log, choose_scale(log.outcome)), Hints(), SERIAL)


@pytest.mark.parametrize(
    ("start", "mend"),
    [
        (np.where(np.arange(24) < 4, 3 - TRUTH, TRUTH), swept),
        (np.minimum(TRUTH, 2), lambda *given, rng: split(*given, np.arange(3), rng)[0]),
        (np.where(np.arange(24) % 8 == 0, 4, TRUTH), lambda *given, rng: merge(*given)[0]),
    ],
    ids=["move", "split", "merge"],
)
def test_each_edit_mends_its_fault_and_leaves_the_truth_alone(evidence, start, mend):
    assert (renumbered(start) != TRUTH).any()
    for q in map(one_hot, (start, TRUTH)):
        prior, draft = candidates.prior_of(Candidate(ANSWERS), evidence, q), draft_of(evidence.fit_map(q))
        assert (renumbered(mend(evidence, prior, draft, rng=np.random.default_rng(0)).q.skill) == TRUTH).all()
