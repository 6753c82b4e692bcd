"""Applying a choice of an audit's findings."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogtrace
from cogtrace.evaluation.audit import audit_of
from cogtrace.evaluation.choosing import Choices, Relabel
from cogtrace.logs import read_labels, write_table

from simulated import log_of

# Skills a and b share a label, c has two, i003 and i006 are mislabelled, i000 has a label too many, and two have none.
LABELS = {f"i{n:03}": "aacde"[n % 5] for n in range(40) if n not in (11, 14)}
LABELS |= {f"i{n:03}": "c2" for n in range(2, 40, 10)} | {"unasked": "c2"}
LABELS |= {"i003": "c2", "i006": "e", "i009": "a", "i008": ["d", "e"]}


@pytest.fixture(scope="module")
def log():
    return cogtrace.read_log(log_of(40, 5, students=250, answers=80))


@pytest.fixture(scope="module")
def audit(log, short_search):
    model = cogtrace.CognitiveTracer(labels=LABELS, skills=1, classic=True).fit(log)
    return audit_of(model, log, read_labels(LABELS, log))


def rows_of(table):
    return {item: set(skills) for item, skills in table.group_by("item").agg("skill").rows()}


def test_no_findings_give_the_labels_and_all_give_the_corrected_map(audit, log, tmp_path):
    assert set(audit.findings["kind"]) == {"move", "drop", "merge", "split", "place"}
    write_table(audit.apply(accept=[]), tmp_path / "labels.csv")
    assert read_labels(tmp_path / "labels.csv", log).table.equals(read_labels(LABELS, log).table)
    assert rows_of(audit.apply(reject=[])) == rows_of(audit.skills)


@given(st.data())
def test_any_choice_changes_its_own_items_as_it_says_and_no_others(audit, data):
    findings = {row["finding"]: row for row in audit.findings.to_dicts()}
    chosen = data.draw(st.sets(st.sampled_from(list(findings))))
    before, after = (rows_of(audit.apply(accept=each)) for each in ([], chosen))
    assert after == rows_of(audit.apply(reject=set(findings) - chosen))
    must_change = set()
    for number in chosen:
        finding, own = findings[number], audit.finding_items.filter(finding=number)
        own = own.filter(pl.col("flow").ne_missing("comes"))
        if finding["kind"] == "merge":
            own = own.filter(part=finding["skill"])
            assert not any(finding["skill"] in skills for skills in after.values())
        elif finding["kind"] == "split":
            own = own.filter(pl.col("part") != finding["skill"])
            assert all(part in after[item] for part, item in own["part", "item"].rows())
        elif finding["kind"] != "place":
            assert finding["skill"] not in after[finding["item"]]
        must_change |= set(own["item"])
    assert {item for item in after if after[item] != before.get(item)} == must_change
    declined = {row["suggested"] for number, row in findings.items() if row["kind"] == "split" and number not in chosen}
    assert not any(declined & skills for skills in after.values())


def test_splits_and_merges_count_the_labels_as_given_and_mark_what_comes_and_goes(audit):
    number = {row["item"] or row["kind"]: row["finding"] for row in audit.findings.to_dicts()}
    flows = {
        "split": {
            ("i006", "comes", number["i006"]),
            ("i011", "comes", number["place"]),
            ("i009", "goes", number["i009"]),
        },
        "merge": {("i003", "goes", number["i003"])},
    }
    for kind, labels in (("split", ["a"]), ("merge", ["c", "c2"])):
        own = audit.finding_items.filter(finding=number[kind])
        labelled = {item for item, label in LABELS.items() if label in labels}
        assert set(own.filter(pl.col("flow").ne_missing("comes"))["item"]) == labelled
        assert audit.findings.filter(kind=kind)["items"].item() == len(labelled)
        assert set(own.drop_nulls("flow")["item", "flow", "by_finding"].rows()) == flows[kind]


def test_merges_chain_and_the_weights_of_a_mixture_are_kept():
    labels = [("p", "a", 500_000), ("p", "b", 300_000), ("p", "z", 200_000)]
    choices = Choices(2, labels, [Relabel(1, None, "a", "b"), Relabel(2, None, "b", "c")], "mixture")
    weights = [dict(choices.apply(accept=each)["skill", "weight"].rows()) for each in ([1], [2], [2, 1])]
    assert weights == [{"b": 0.8, "z": 0.2}, {"a": 0.5, "c": 0.3, "z": 0.2}, {"c": 0.8, "z": 0.2}]


@pytest.mark.parametrize(
    ("choice", "message"),
    [({}, "either"), ({"accept": [1], "reject": [2]}, "either"), ({"accept": [0, 99]}, "no finding '0', '99'")],
)
def test_a_choice_must_be_clear(audit, choice, message):
    with pytest.raises(cogtrace.InputError, match=message):
        audit.apply(**choice)
