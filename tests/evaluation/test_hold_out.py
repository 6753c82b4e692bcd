"""Folds of items and of single answers, and the figures that stand beside DataShop's."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from cogtrace import CognitiveTracer, CogtraceWarning, InputError, compare, read_log
from cogtrace.estimator import in_time_order
from cogtrace.evaluation import comparison, gaps
from cogtrace.evaluation.folds import assign_folds, split
from cogtrace.model.arrays import owners
from cogtrace.model.skillmap import from_entries

from simulated import CLAMPED, log_of, timed_log_of

pytestmark = pytest.mark.usefixtures("short_search")
TESTED = pl.col("fold").is_not_null()


@pytest.mark.parametrize(
    ("hold_out", "tested"),
    [("items", pl.col("item").is_in(["i000", "i004", "i005"])), ("answers", pl.int_range(pl.len()) % 4 == 1)],
)
def test_tested_outcomes_change_no_prediction(monkeypatch, hold_out, tested):
    seen = []

    def record(unit, outcome, predictions, scale, seed):
        seen.append(np.array(predictions))
        return pl.DataFrame({"scored": range(len(predictions))})

    monkeypatch.setattr(comparison, "score_table", record)
    log = log_of(students=40, answers=30).with_columns(fold=pl.when(tested).then(1))
    models = ["item-means", "pfa", "afm", "datashop-afm", "best-lr", "classic-labels", "labels-blend", "blend"]
    for flipped in (pl.lit(False), TESTED, pl.int_range(pl.len()) == 2):
        changed = log.with_columns(correct=pl.when(flipped).then(1 - pl.col("correct")).otherwise("correct"))
        table = compare(changed, labels="topic", fold_column="fold", models=models, hold_out=hold_out, threads=1)
    assert set(table["held_out"]) == {hold_out}
    np.testing.assert_array_equal(seen[0], seen[1])
    assert (seen[0] != seen[2]).any(axis=1).all()  # whereas one training outcome reaches every model


def test_a_gap_is_predicted_from_the_students_earlier_training_answers(monkeypatch):
    monkeypatch.setattr(gaps, "_BATCH", 100)
    log = read_log(timed_log_of(students=30, answers=20))
    tested, student = np.random.default_rng(0).random(len(log)) < 0.3, owners(log.offsets)
    train, _, blind = split(log, tested, "answers")
    model = CognitiveTracer(**CLAMPED).fit(train)
    found = gaps.predict_gaps(model, blind)
    for place, answer in list(enumerate(np.flatnonzero(tested)))[::12]:
        number = np.arange(len(log))
        own = log.select_answers((number == answer) | ((student == student[answer]) & (number < answer) & ~tested))
        assert found[place] == pytest.approx(in_time_order(model.predict(own), own)["prediction"][-1], abs=1e-6)


def test_at_a_sitting_every_training_answer_is_history():
    rng = np.random.default_rng(0)
    right = rng.logistic(size=(60, 8)) < rng.normal(0, 2, size=(60, 1))
    log = read_log(pl.DataFrame(right.astype(int), [f"q{item}" for item in range(8)]), layout="wide")
    blind = replace(log, outcome=np.where(log.item == 0, np.nan, log.outcome))
    found = gaps.predict_gaps(CognitiveTracer(skills=1).fit(log.select_answers(log.item != 0)), blind)
    assert np.corrcoef(found, log.outcome.reshape(60, 8)[:, 1:].sum(axis=1))[0, 1] > 0.95


def test_an_item_is_in_one_fold_and_answers_are_spread():
    log = read_log(log_of(students=20))
    by_item, by_answer = (assign_folds(log, 3, None, 0, unit) for unit in ("items", "answers"))
    assert len(np.unique(3 * log.item + by_item)) == len(log.items)
    assert len(np.unique(3 * log.item + by_answer)) == 3 * len(log.items)
    assert np.ptp(np.bincount(by_answer)) <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold_out": "steps"}, "--hold-out must be"),
        ({"hold_out": "items", "folds": 19}, "19 folds need as many items"),
        ({"hold_out": "items", "fold_column": "student"}, "item 'i0.*changes fold"),
        ({"labels": "KC (*)"}, "matches no column"),
        ({"combine": "all"}, "needs labels"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(log_of(students=20), **options)


def test_the_likelihood_of_afm_is_that_of_its_definition():
    log = log_of(6, 2, students=12, answers=20)
    log = log.with_columns(earlier=pl.int_range(pl.len()).over("student", "topic"))
    # On one label students get better. On the other they get worse, and the slope must stay at 0.
    log = log.with_columns(correct=pl.when(pl.col("earlier") > 6, topic="topic 1").then(0).otherwise("correct"))
    log = log.with_columns(correct=pl.when(pl.col("earlier") < 3, topic="topic 0").then(0).otherwise("correct"))
    student, skill = (log[name].rank("dense").to_numpy() - 1 for name in ("student", "topic"))

    def likelihood(weights):
        chance = expit(weights[student] + weights[12 + skill] + weights[14 + skill] * log["earlier"].to_numpy())
        return np.log(np.where(log["correct"].to_numpy() == 1, chance, 1 - chance)).sum()

    bounds = [(None, None)] * 14 + [(0, None)] * 2
    best = minimize(
        lambda weights: weights[:12] @ weights[:12] / 2 - likelihood(weights), np.zeros(16), bounds=bounds
    ).x
    assert best[14] > best[15] == 0
    table = compare(log, labels="topic", folds=2, models=["pfa", "datashop-afm"])
    assert table.select("parameters", "log_likelihood", "aic", "bic").rows() == [
        (None,) * 4,
        pytest.approx(
            (16, likelihood(best), *(16 * cost - 2 * likelihood(best) for cost in (2, np.log(240)))), abs=0.1
        ),
    ]


def test_a_pattern_stands_for_every_column_that_matches(tmp_path):
    models = {"KC (true)": pl.col("topic"), "KC (one)": pl.lit("all"), "KC (blank)": None, "KC Category": pl.lit("x")}
    log = log_of(students=40).with_columns(**models)
    log.select("item", *models).unique().write_csv(file := tmp_path / "models.csv")
    with pytest.warns(CogtraceWarning, match=r"KC \(blank\)' is left out"):
        table = compare(log, labels=["kc (*)", f"{file}::KC (*)"], folds=2, models=["datashop-afm"])
    names = ["KC (true)", "KC (one)"]
    assert table["labels"].to_list() == [*names, *(f"{file}::{name}" for name in names)]
    assert table["parameters"].to_list() == [46, 42, 46, 42]


def test_the_way_to_combine_labels_reaches_the_fits():
    item, skill = np.tile(np.arange(9), 2), np.append(np.arange(9), np.arange(9) + np.arange(9) // 3) % 3
    item, skill = np.unique([item, skill], axis=1)
    q = from_entries(item, skill, np.ones(len(item)), 3)._replace(conjunctive=True)
    labels = pl.DataFrame({"item": [f"i{each:03}" for each in item], "skill": skill})
    options = {"folds": 2, "models": ["labels"], "threads": 1}
    log = log_of(9, 3, students=100, answers=20, q=q)
    given, said, other = (
        compare(log, labels=source, combine=combine, **options)["log_loss"][0]
        for source, combine in [
            (labels, "mixture"),
            (labels.with_columns(combine=pl.lit("mixture")), None),
            (labels, "all"),
        ]
    )
    assert given == said > other
