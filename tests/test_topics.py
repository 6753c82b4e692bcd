"""Topics: found, given, and carried through refits."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import cogtrace
from cogtrace import CognitiveTracer, InputError
from cogtrace.logs import write_table

from simulated import log_of, marks_on_domains

pytestmark = pytest.mark.usefixtures("short_search")
ONE_SKILL = {"skills": 1}  # so that these tests spend no time on the search
ITEM = pl.col("item").str.slice(1).cast(int)


def as_log(marks):
    """Every student answers the items in the same order."""
    table = pl.DataFrame(marks.astype(int), [f"i{item:03}" for item in range(marks.shape[1])])
    return table.with_row_index("student").unpivot(index="student", variable_name="item", value_name="correct")


def topics_of(model):
    return dict(model.topics_.select("item", "topic").rows())


def agreement(model, truth):
    return adjusted_rand_score(model.topics_.sort("item")["topic"], truth)


@pytest.fixture(scope="module")
def domains():
    marks, domain = marks_on_domains(500, 3, 8, 1.3)
    return as_log(marks), domain


@pytest.fixture(scope="module")
def found(domains, short_search):
    return CognitiveTracer(**ONE_SKILL).fit(domains[0])


def test_the_domains_of_a_test_are_its_topics_and_stay_in_the_file(domains, found, tmp_path):
    assert found.topics_.columns == ["item", "topic", "confidence"]
    assert agreement(found, domains[1]) == 1
    verdict = found.summary_["topic_verdict"]
    assert (found.summary_["topics"], verdict["sources"], verdict["strength"]) == (3, ["answers"], "strong")
    assert "students differ widely on them" in verdict["text"]
    found.save(tmp_path / "model")
    assert cogtrace.load(tmp_path / "model").topics_.equals(found.topics_)


@pytest.mark.parametrize("seed", range(3))
def test_one_trait_in_one_fixed_order_has_one_topic(seed):
    model = CognitiveTracer(**ONE_SKILL).fit(as_log(marks_on_domains(300, 1, 24, 0, seed)[0]))
    assert set(model.topics_["topic"]) == {"all items"}
    assert model.summary_["topic_verdict"]["strength"] == "none"


def test_the_units_of_one_skill_are_its_topics():
    model = CognitiveTracer(**ONE_SKILL).fit(log_of(40, 1, students=30, answers=28, unit=np.arange(40) % 4))
    assert agreement(model, np.arange(40) % 4) == 1
    assert model.summary_["topic_verdict"]["sources"] == ["practice order"]


def test_many_labels_are_pooled_and_none_is_cut():
    log = log_of(120, 1, students=30, answers=84, unit=np.arange(120) % 6)
    labels = {f"i{item:03}": f"label {item % 60}" for item in range(120)}
    model = CognitiveTracer(labels=labels, keep_labels=True).fit(log)
    assert agreement(model, np.arange(120) % 6) == 1
    assert model.summary_["topic_verdict"]["sources"] == ["labels", "practice order"]


def test_what_comes_from_the_text_alone_claims_no_repeatability():
    text = {f"i{item:03}": f"{['area', 'angle', 'ratio'][item % 3]} question {item}" for item in range(12)}
    model = CognitiveTracer(skills=3, item_text=text).fit(log_of(12, 1, students=12, answers=8))
    assert agreement(model, np.arange(12) % 3) == 1
    for verdict in (model.summary_["verdict"], model.summary_["topic_verdict"]):
        assert (verdict["sources"], verdict["repeatability"]) == (["text"], None)


def test_an_edited_copy_of_the_table_renames_topics_and_refits_keep_the_names(domains, found, tmp_path):
    names = dict(zip(found.topics_["topic"].unique().sort(), ["Ratios; rates", "1_2", "Sets, maps"], strict=True))
    edited = found.topics_.with_columns(pl.col("topic").replace(names))
    write_table(edited, tmp_path / "mine.csv")
    model = CognitiveTracer(from_model=found, topics=tmp_path / "mine.csv").fit(domains[0][:40])
    again = CognitiveTracer(from_model=model).fit(domains[0][:40])
    assert topics_of(model) == topics_of(again) == dict(edited.select("item", "topic").rows())


def test_items_without_a_given_topic_join_their_neighbours():
    log = log_of(24, 1, students=20, answers=16, unit=np.arange(24) % 2)
    log = log.with_columns(unit=pl.when(ITEM >= 4).then(pl.format("unit {}", ITEM % 2)))
    with pytest.warns(cogtrace.CogtraceWarning, match="leave out 4 of the 24 items"):
        model = CognitiveTracer(**ONE_SKILL, topics="unit").fit(log)
    assert topics_of(model) == {f"i{item:03}": f"unit {item % 2}" for item in range(24)}
    assert model.topics_.filter(ITEM < 4)["confidence"].is_between(0.5, 1, "none").all()


@pytest.mark.parametrize(
    ("topics", "message"),
    [({"i000": ["a", "b"]}, "gives several for 'i000'"), ({"other": "a"}, "No item of the mapping is in the log")],
)
def test_topics_that_cannot_stand_are_refused(topics, message):
    with pytest.raises(InputError, match=message):
        CognitiveTracer(topics=topics).fit(log_of(students=2))


def test_a_refit_keeps_topics_and_a_new_unit_gets_its_own():
    log = log_of(40, 1, students=60, answers=28, unit=np.arange(40) % 4)
    first = CognitiveTracer(**ONE_SKILL).fit(log[: 28 * 30].filter(ITEM % 4 != 3, ITEM > 0))
    model = CognitiveTracer(**ONE_SKILL, from_model=first).fit(log)
    assert topics_of(first).items() < topics_of(model).items()
    assert agreement(model, np.arange(40) % 4) == 1


@pytest.mark.parametrize("version", [1, 2])
def test_older_model_files_have_one_topic(version):
    model = cogtrace.load(Path(__file__).parent / "formats" / f"simulated_version_{version}.cogtrace")
    assert model.topics_.select("topic", "confidence").unique().rows() == [("all items", 1.0)]


def test_text_that_sets_nothing_apart_does_not_hide_the_domains(domains):
    text = {f"i{item:03}": f"word{chr(97 + item)}" for item in range(24)}
    assert agreement(CognitiveTracer(**ONE_SKILL, item_text=text).fit(domains[0]), domains[1]) == 1


def test_a_single_given_topic_outlasts_a_refit(domains):
    first = CognitiveTracer(**ONE_SKILL, topics={"i000": "Algebra"}).fit(domains[0].filter(pl.col("student") < 3))
    assert set(topics_of(CognitiveTracer(**ONE_SKILL, from_model=first).fit(domains[0])).values()) == {"Algebra"}


def test_topics_that_were_the_labels_follow_new_labels():
    log = log_of(students=5)
    first = CognitiveTracer(labels={f"i{n:03}": f"topic {n % 3 % 2}" for n in range(18)}, keep_labels=True).fit(log)
    model = CognitiveTracer(from_model=first, labels="topic").fit(log)
    assert topics_of(model) == dict(log.select("item", "topic").rows())
