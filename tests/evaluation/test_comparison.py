import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss

from cogtrace import CognitiveTracer, InputError, compare
from cogtrace.cli.courses import numbered_course
from cogtrace.evaluation import comparison
from cogtrace.evaluation.contenders import MODELS

pytestmark = pytest.mark.usefixtures("short_search")
TESTED = pl.col("fold").is_not_null()


@pytest.fixture(scope="module")
def log():
    """Simulated, with students interleaved. A quarter are in the only fold, and the rest are always training."""
    course = numbered_course(items=18, skills=3, students=100, answers=36, order="shuffled", seed=0)
    fold = pl.when(pl.col("student") > "student 075").then(1)
    frame = course.log.join(course.skills, on="item", maintain_order="left").with_columns(fold=fold)
    return frame.sort(pl.int_range(pl.len()).over("student"), maintain_order=True)


def test_every_model_is_scored_and_the_true_skills_win(log):
    table = compare(log, labels="skill", fold_column="fold", threads=1)
    assert sorted(table["model"]) == sorted(set(MODELS) - {"student-means", "fsrs", "fsrs-pooled", "fsrs-ratings"})
    rows = table.rows_by_key("model", named=True, unique=True)
    assert [rows[name]["skills"] for name in ("item-means", "one-skill", "pfa", "skill-per-item")] == [None, 1, 3, 18]
    assert rows["labels"]["log_loss"] < rows["one-skill"]["log_loss"] < rows["overall-mean"]["log_loss"]
    assert not rows["one-skill"]["tied_with_best"]

    predicted = CognitiveTracer(threads=1).fit(log.filter(~TESTED)).predict(log.filter(TESTED))
    assert rows["blend"]["log_loss"] == pytest.approx(log_loss(predicted["outcome"], predicted["prediction"]), abs=1e-9)


def test_test_students_change_no_prediction_for_another(log, monkeypatch):
    """One test student's outcomes, labels and items change; the predictions for the others must not."""
    seen = []

    def record(student, outcome, predictions, scale, seed):
        seen.append(np.array(predictions)[:, student < 99])
        return pl.DataFrame({"scored": range(len(predictions))})

    monkeypatch.setattr(comparison, "score_table", record)
    last = pl.col("student") == "student 100"
    changed = log.with_columns(
        correct=pl.when(last).then(1 - pl.col("correct")).otherwise("correct"),
        skill=pl.when(last).then(pl.lit("another label")).otherwise("skill"),
        item=pl.when(last & (pl.col("item") == "item 01")).then(pl.lit("unseen")).otherwise("item"),
    )
    outvoting = pl.concat([changed, *[changed.filter(last)] * 150])  # an item takes its commonest label
    for each in (log, outvoting):
        models = ["item-means", "pfa", "afm", "best-lr", "labels-blend", "blend-from-labels"]
        compare(each, labels="skill", fold_column="fold", models=models, threads=1)
    np.testing.assert_array_equal(seen[0], seen[1])


def test_an_unseen_item_takes_its_labels_skill(log):
    renamed = log.with_columns(item=pl.when(TESTED).then("new " + pl.col("item")).otherwise("item"))
    before, after = (
        compare(each, labels="skill", fold_column="fold", models=["pfa", "classic-labels"], threads=1)["log_loss"]
        for each in (log, renamed)
    )
    np.testing.assert_allclose(after, before, rtol=1e-6)


def test_several_maps_and_the_combinations_of_their_labels(log):
    single = log.select("item", "skill").unique()
    double = pl.concat([single, pl.DataFrame({"item": ["item 01"], "skill": ["extra"]})])
    table = compare(log, labels=["skill", double], folds=2, models=["pfa"], threads=1)
    assert table.select("labels", "skills").rows() == [("skill", 3), ("labels 2", 4), ("labels 2, combined", 4)]


def test_grades_are_scored_by_rmse_in_their_own_units(log):
    grades = 30 + 40 * log["correct"].to_numpy() + 25 * np.random.default_rng(0).random(len(log))
    log = log.with_columns(correct=grades)
    table = compare(log, labels="skill", fold_column="fold", models=["overall-mean", "pfa", "labels"], threads=1)
    errors = log.filter(TESTED)["correct"] - log.filter(~TESTED)["correct"].mean()
    assert table["rmse"][0] == pytest.approx((errors**2).mean() ** 0.5, rel=1e-9)
    assert table["behind_best"].to_list() == (table["rmse"] - table["rmse"][2]).to_list()
    assert table.select("auc", "log_loss", "accuracy").null_count().row(0) == (3, 3, 3)


def test_partial_credit_whose_top_mark_only_a_test_student_has(log):
    log = log.with_columns(correct=pl.when(TESTED).then(2 * pl.col("correct")).otherwise("correct"))
    table = compare(log, fold_column="fold", models=["item-means", "one-skill"], threads=1)
    assert table["log_loss"].is_finite().all()
    assert table["auc"].null_count() == 2


@pytest.mark.parametrize(
    ("fold", "options", "message"),
    [
        (None, {"folds": 1}, "--folds must be"),
        (None, {"folds": 101}, "101 folds need as many students"),
        (None, {"folds": 2, "fold_column": "fold"}, "Give one of them"),
        (None, {"fold_column": "nowhere"}, "no column 'nowhere'"),
        (None, {"fold_column": "item"}, "changes fold"),
        (None, {"fold_column": "fold"}, "nobody would be tested"),
        ("1", {"fold_column": "fold"}, "nobody is left to train on"),
        (None, {"models": ["dkt"]}, "no model 'dkt'"),
        (None, {"models": ["pfa"]}, "needs labels"),
        (None, {"seed": -1}, "--seed"),
    ],
)
def test_bad_requests_are_refused(log, fold, options, message):
    with pytest.raises(InputError, match=message):
        compare(log.with_columns(fold=pl.lit(fold, pl.String)), **options)


def test_labels_that_a_fold_lacks_are_named_as_the_cause(log):
    log = log.with_columns(rare=pl.when(student="student 001").then(pl.lit("a")))
    with pytest.raises(InputError, match="In one fold, no training student's answer has a label in 'rare'"):
        compare(log, labels="rare", models=["pfa"], folds=2)
