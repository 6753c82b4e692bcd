import polars as pl
import pytest

from simulated import log_of


@pytest.mark.usefixtures("short_search")
def test_it_lists_parts_and_flags_and_says_what_it_checked(run):
    log = log_of(students=200).with_columns(topic=pl.col("topic").replace("topic 1", "topic 0"))
    log.with_columns(correct=pl.when(item="i002").then(1 - pl.col("correct")).otherwise("correct")).write_csv("log.csv")
    out = run("audit", "log.csv", "--labels", "topic", "-o", "out").out
    parts, items = pl.read_csv("out/finding_items.csv"), pl.read_csv("out/items.csv")
    first = parts.filter(part="topic 0 (part 2)")["item"][0]
    assert f"'topic 0 (part 2)': '{first}', " in out
    assert f"Checked the labels of {items['checked'].sum()} of 18 items." in out
    assert items.drop_nulls("flag")["item"].to_list() == ["i002"]
    assert "Check 'i002': stronger students do" in out


def test_it_does_not_overwrite_the_labels_that_it_checks(run):
    run("audit", "log.csv", "--labels", "topic", "-o", "out", "-q")
    assert "overwrite the input" in run("audit", "log.csv", "--labels", "out/skills.csv", "-o", "out", status=2).err
    assert "of 0 of its 18 items" in run("apply", "out", "--accept", "", "-o", "labels.csv").out
    refusals = {
        "would overwrite": ("out", "--reject", "", "-o", "out/edits.json"),
        "overwrite": ("out", "--accept", "", "-o", "out/skills.csv"),
        "numbers, as in 2,3": ("out", "--accept", "first", "-o", "new.csv"),
        "There is no finding '7'": ("out", "--accept", "7", "-o", "new.csv"),
        "has no edits.json": ("log.csv", "--accept", "1", "-o", "new.csv"),
    }
    for message, arguments in refusals.items():
        assert message in run("apply", *arguments, status=2).err
