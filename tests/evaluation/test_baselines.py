from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from cogtrace import compare, read_log
from cogtrace.evaluation import baselines
from cogtrace.evaluation.folds import Split

LABELS = pl.DataFrame({"item": ["a", "b", "b"], "skill": ["x", "x", "y"], "weight": [1.0, 0.5, 0.5]})


def log_of(student, item, correct):
    return read_log(pl.DataFrame({"student": student, "item": item, "correct": correct}))


def test_practice_counts_only_a_students_earlier_answers():
    rng = np.random.default_rng(0)
    log = log_of(np.repeat(list("pqr"), 20), rng.choice(list("abc"), 60), rng.choice([0, 0.25, 1], 60))
    has = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]])[log.item]
    expected = np.zeros((4, 60, 3))
    for answer in range(60):
        expected[0, answer] = has[answer]
        for earlier in range(answer // 20 * 20, answer):
            expected[1:, answer] += np.outer(
                [log.outcome[earlier], 1 - log.outcome[earlier], 1], has[earlier] * has[answer]
            )
    np.testing.assert_allclose([each.toarray() for each in baselines.practice(log, LABELS)], expected, atol=1e-12)


def test_the_features_of_best_lr_are_those_counted_one_answer_at_a_time():
    rng = np.random.default_rng(1)
    student, item, outcome = np.repeat(list("pqr"), 20), rng.choice(list("abc"), 60), rng.choice([0, 0.25, 1], 60)
    labels_of, trained = {"a": ["x"], "b": ["x", "y"], "c": [None]}, ["c", "a", "only in training"]
    expected = []
    for now in range(60):
        own = labels_of[item[now]]
        past = [then for then in range(now) if student[then] == student[now]]
        on_labels = [
            [then for then in past if label in own and label in labels_of[item[then]]] for label in ("x", "y", None)
        ]
        row = [item[now] == each for each in trained] + [label in own for label in ("x", "y", None)]
        for scope in (on_labels, [[then for then in past if item[then] == item[now]]], [past]):
            for worth in (outcome, 1 - outcome, np.ones(60)):
                row += [np.log(1 + worth[answers].sum()) for answers in scope]
        expected.append(row)
    found = baselines.history_features(log_of(student, item, outcome), pl.Series(trained), LABELS)
    np.testing.assert_allclose(found.toarray(), expected, rtol=0, atol=1e-12)


def test_best_lr_knows_an_item_by_its_id_when_the_test_students_met_other_items():
    test = log_of(["p", "q"], ["hard", "unseen"], [1, 0])
    train = log_of(np.repeat(np.arange(200), 2), ["easy", "hard", "hard", "easy"] * 100, [1, 0, 0, 1] * 100)
    hard, unseen = baselines.best_regression(Split(train, test), LABELS, False)
    assert hard < 0.1 < unseen


def test_item_means_shrink_toward_the_overall_mean():
    train, test = log_of(list("pqpq"), list("aabb"), [1, 1, 1, 0]), log_of(list("rrr"), list("cba"), [0, 1, 0])
    np.testing.assert_allclose(baselines.item_means(train, test), [0.75, 2.5 / 4, 3.5 / 4], rtol=1e-12)


@pytest.mark.parametrize(
    "model", [baselines.performance_factors, baselines.additive_factors, baselines.best_regression]
)
@pytest.mark.parametrize("partial", [False, True])
def test_logistic_models_recover_a_learning_curve(model, partial):
    chance = np.tile(expit(np.log1p(np.arange(6)) - 1), 2000)
    outcome = chance if partial else (np.random.default_rng(0).random(len(chance)) < chance).astype(int)
    log = log_of(np.repeat(np.arange(2000), 6), ["a"] * len(chance), outcome)
    by_opportunity = model(Split(log, log), LABELS, False).reshape(-1, 6).mean(axis=0)
    np.testing.assert_allclose(by_opportunity, chance[:6], atol=0.03)


def test_training_students_who_are_always_right_are_no_error():
    train, test = log_of(["p", "q"], ["a", "b"], [1, 1]), log_of(["r", "r"], ["a", "b"], [0, 1])
    assert roc_auc_score(test.outcome, baselines.performance_factors(Split(train, test), LABELS, False)) == 0.5


def test_published_figures_on_statics(public_data):
    models = ["item-means", "classic-labels", "pfa", "best-lr"]
    table = compare(public_data / "logs/statics.csv.gz", labels="skill", fold_column="fold", models=models, threads=1)
    np.testing.assert_allclose(table["auc"][:3], [0.795, 0.69, 0.69], atol=0.005)
    assert 0.82 <= table["auc"][3] <= 0.83  # the published figure is 0.82


def test_beside_a_gap_in_a_wide_table_rivals_count_the_whole_row():
    log = read_log(pl.DataFrame({"student": ["s"], "a": [1], "b": [1], "c": [0], "d": [1]}), layout="wide")
    blind = replace(log, outcome=np.array([np.nan, 1, 0, 1]))
    counts = baselines.practice(blind, pl.DataFrame({"item": list("abcd"), "skill": "x", "weight": 1.0}))
    assert counts.successes.toarray()[:, 0].tolist() == [2, 1, 2, 1]
    assert counts.failures.toarray()[:, 0].tolist() == [1, 1, 0, 1]
