"""The course's outline: its topics, how each went, and an item that shows what a topic or skill is about."""

import polars as pl

from cogtrace.fitting.markup import plain_text
from cogtrace.fitting.text import clauses
from cogtrace.results.fitted import Fitted

GIST = 120  # letters


def gist(text: str) -> str:
    """Return a plain text in one line or two. Of a long one that is its question, and not the scenario before it."""
    if len(text) <= GIST:
        return text
    question = next((clause for clause in reversed(clauses(text)) if clause.endswith("?")), None)
    if question is None:
        return f"{text[:GIST]}…"
    if (start := text.find(question)) + len(question) <= GIST:
        return f"{text[:GIST]}…"
    if len(question) > GIST:
        return "…" + question[-GIST:].split(" ", 1)[-1]
    return f"…{text[start : start + GIST]}" + ("…" if start + GIST < len(text) else "")


def item_texts(fitted: Fitted) -> pl.DataFrame:
    """Return item, text, gist. `text` has no markup, and is null if it adds nothing to the id; `gist` is never null."""
    ids = fitted.items.to_list()
    given = [""] * len(ids) if fitted.texts is None else fitted.texts.to_list()
    texts = [plain_text(text or name) or text or name for name, text in zip(ids, given, strict=True)]
    # A bare number would not be seen to be an item.
    gists = [
        f"item {name}" if text == name and name.isdigit() else gist(text) for name, text in zip(ids, texts, strict=True)
    ]
    table = pl.DataFrame({"item": fitted.items, "text": texts, "gist": gists})
    return table.with_columns(pl.when(pl.col("text") != pl.col("item")).then("text"))


def examples(members: pl.DataFrame, group: str, items: pl.DataFrame) -> pl.DataFrame:
    """Return `group`, example: the gist of the item that comes soonest to a phrase of the name, or is most answered.

    `members` has the columns item and `group`; `items` has item, gist and answers.
    """
    phrases = pl.col(group).str.to_lowercase().str.split(", ")
    gists = pl.col("gist").str.to_lowercase()
    # The first phrase says most about the group, so a later one counts as if it stood further on.
    places = [gists.str.find(phrases.list.get(n, null_on_oob=True), literal=True) + 30 * n for n in range(2)]
    rows = members.select("item", group).join(items.select("item", "gist", "answers"), on="item")
    best = rows.sort(gists.str.starts_with("…"), pl.min_horizontal(places), -pl.col("answers"), "item", nulls_last=True)
    best = best.unique(group, keep="first", maintain_order=True)
    # A skill that is one item is named by it.
    return best.select(group, example=pl.when(pl.col("item") != pl.col(group)).then("gist"))


def topics_table(items: pl.DataFrame, weak: pl.DataFrame) -> pl.DataFrame:
    """Return topic, items, tries, right, students, weak, example, in the model's order of topics.

    `items` is the analysis' table of items, and `weak` is topic_mastery.csv. `right` is null if nobody tried any.
    """
    # Lists are summed in order, so threads change no digit.
    marks = (pl.col("right") * pl.col("tries")).alias("marks")
    topics = items.group_by("topic", "topic_number").agg(marks, pl.sum("tries"), items=pl.len())
    right = pl.when(pl.col("tries") > 0).then(pl.col("marks").list.sum() / pl.col("tries"))
    students = weak.group_by("topic").agg(pl.sum("weak"), students=pl.len())
    topics = topics.join(students, on="topic", how="left").join(examples(items, "topic", items), on="topic")
    return topics.sort("topic_number").select(
        "topic", "items", "tries", right.alias("right"), pl.col("students", "weak").fill_null(0), "example"
    )
