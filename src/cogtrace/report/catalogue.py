"""The page's topics, skills or labels, items, findings and changes."""

import numpy as np
import polars as pl

from cogtrace.evaluation.audit import Audit
from cogtrace.fitting.hints import codes
from cogtrace.report import advice, lines, outline, words
from cogtrace.report.analysis import Analysis
from cogtrace.report.contents import Contents, percents
from cogtrace.report.curves import Curve
from cogtrace.report.findings import Cases
from cogtrace.report.rendering import Plot, cut_apart, render
from cogtrace.results.fitted import Fitted

# These keep the page to a few megabytes.
MOST_SKILLS, MOST_ITEMS, MOST_FINDINGS, MOST_CHANGES = 10_000, 40_000, 10_000, 10_000
MOST_LABELS = 200_000  # pairs of item and label, for saving a choice of findings
MOST_DRAWN = 500  # skills with a curve, and findings with theirs
_HEADING, _HEADLINE = 36, 1000  # letters


def add_topics(contents: Contents, analysis: Analysis, skills: pl.Series) -> pl.DataFrame:
    """Return the listed topics, with the `id` of each one's page. A topic that is a skill has that skill's page."""
    topics = analysis.topics.head(MOST_SKILLS if len(analysis.topics) > 1 else 0)
    if analysis.topics_are_skills:
        topics = topics.filter(pl.col("topic").is_in(skills.implode()))
        ids = [f"skill-{place + 1}" for place in codes(topics["topic"], skills)]
    else:
        ids = [f"topic-{place + 1}" for place in range(len(topics))]
    topics = topics.with_columns(id=pl.Series(ids, dtype=pl.String))
    contents.data["topics"] = topics.select(
        "id",
        "items",
        "students",
        "weak",
        "example",
        percents("right"),
        name=contents.names(topics["topic"], "topics", "topics' names"),
        heading=pl.Series(cut_apart(topics["topic"], _HEADING), dtype=pl.String),
    )
    if 0 < len(topics) < len(analysis.topics):
        listed = f"For size, the page lists {len(topics):,} of {len(analysis.topics):,} topics."
        contents.leave_out("topics", f"{listed} topics.csv has all.")
    return topics


def add_skills(contents: Contents, analysis: Analysis) -> pl.Series:
    """Returns the skills that are listed, in the page's order."""
    skills, fitted, repeats = analysis.shown_skills.head(MOST_SKILLS), analysis.fitted, analysis.repeats
    rows = skills.to_dicts()
    curves = [analysis.curves[row["number"]] for row in rows]
    pages = [
        render(
            "skill.html",
            skill=row,
            plot=_plot(curve, row["name"], fitted),
            advice=advice,
            flagged=repeats and len(analysis.skills) > 1,
            description=words.parameters(row, fitted.scale.kind, repeats, fitted.reported.classic),
            standing=words.standing(row),
        )
        for row, curve in zip(rows[:MOST_DRAWN], curves, strict=False)
    ]
    table = skills.select(
        "items",
        "answers",
        "students",
        "stuck",
        "spare",
        "urgency",
        "sure",
        "example",
        percents("spare_share", "proficiency"),
        pl.when(analysis.has_confidence).then(percents("confidence")),
        pl.when(pl.col("too_few") <= pl.col("students") / 2).then(percents("mastered")),
        pl.when(repeats).then("flag"),
        tries=pl.Series([words.tries_shown(row) for row in rows], dtype=pl.Int64),
    )
    _add_named(contents, table, analysis.shown_skills["name"], curves, pages, "skills", "parameters.csv")
    return skills["skill"]


def add_labels(contents: Contents, cases: Cases, items: pl.DataFrame, fitted: Fitted) -> pl.Series:
    """The given labels stand where a fit has its skills. Returns those that are listed, in the page's order."""
    given = cases.given
    every = given.members.group_by("skill").agg(items=pl.len())
    every = every.with_columns(answers=pl.col("skill").replace_strict(given.answers)).sort(-pl.col("answers"), "skill")
    names = every["skill"].head(MOST_SKILLS)
    curves = [given.curves[name] for name in names]
    pages = [
        render("label.html", plot=_plot(curve, name, fitted))
        for name, curve in zip(names[:MOST_DRAWN], curves, strict=False)
    ]
    students = pl.Series([int(curve.students.max(initial=0)) for curve in curves])
    examples = outline.examples(given.members, "skill", items)
    table = every.head(MOST_SKILLS).join(examples, on="skill", how="left", maintain_order="left")
    table = table.select("items", "answers", "example", students=students)
    _add_named(contents, table, every["skill"], curves, pages, "labels", "skills.csv")
    return names


def _plot(curve: Curve, name: str, fitted: Fitted) -> Plot | None:
    return lines.learning_curve(curve, name, fitted.scale.kind == "binary") if len(curve.first) > 1 else None


def _add_named(
    contents: Contents,
    table: pl.DataFrame,
    every: pl.Series,
    curves: list[Curve],
    pages: list[str],
    noun: str,
    file: str,
) -> None:
    names = every.head(len(table))
    sparks = [np.rint(100 * curve.observed).astype(int).tolist() if len(curve.first) > 1 else None for curve in curves]
    contents.data["skills"] = table.with_columns(
        name=contents.names(names, "skills", f"{noun}' names"),
        heading=pl.Series(cut_apart(names, _HEADING)),
        spark=pl.Series(sparks, dtype=pl.List(pl.Int64)),
        page=pl.Series(pages).extend_constant(None, len(table) - len(pages)),
    )
    contents.data["briefSkill"] = render("brief.html", drawn=len(pages), noun=noun, file=file, kind="skill")
    if len(table) < len(every):
        listed = f"For size, the page lists the {len(table):,} most practised of {len(every):,} {noun}"
        contents.leave_out("skills", f"{listed}. {file} has all.")


def add_items(
    contents: Contents, items: pl.DataFrame, members: pl.DataFrame, skills: pl.Series, first: pl.Expr
) -> pl.Series:
    """Return the items that are listed, in their given order. Flagged items, and those `first`, are left out last.

    `items` is items.csv with their text, and `members` is skills.csv.
    """
    ranked = items.sort(pl.col("flag").is_null(), ~first, -pl.col("answers"), "item")
    shown = items.filter(pl.col("item").is_in(ranked["item"].head(MOST_ITEMS).implode()))
    ids, text = shown["item"], contents.names(shown["text"].fill_null(""), "allItems", "items' texts")
    table = shown.select(
        pl.col("^(answers|flag|reason|topic|tries|attested)$"),
        percents("^right$"),
        pl.col("mean_outcome", "discrimination").fill_nan(None).round(2),
        gist=pl.when(pl.col("gist").str.contains("…")).then("gist"),
        name=contents.names(ids, "allItems", "items' ids"),
        text=text,
    )
    places = members.sort("weight", descending=True, maintain_order=True).select(
        percents("^(weight|confidence)$"),
        item=pl.col("item").replace_strict(ids, range(len(ids)), default=-1),
        skill=pl.col("skill").replace_strict(skills, range(len(skills)), default=-1),
    )
    contents.data["items"] = table
    contents.data["members"] = places.filter(pl.col("item") >= 0, pl.col("skill") >= 0).sort(
        "item", maintain_order=True
    )
    if len(shown) < len(items):
        contents.leave_out(
            "items",
            f"For size, the page lists and searches {len(shown):,} of {len(items):,} items: first those to check, "
            "then the most answered. items.csv and skills.csv have all.",
        )
    return ids


def add_findings(
    contents: Contents, audit: Audit, cases: Cases, items: pl.Series, labels: pl.Series | None, fitted: Fitted
) -> None:
    """`labels` are those that the page lists, if it lists any."""
    findings = audit.findings.head(MOST_FINDINGS)
    rows, binary = findings.to_dicts(), fitted.scale.kind == "binary"
    pages = []
    for row in rows[:MOST_DRAWN]:
        case = cases.case(row)
        plots = [] if row["kind"] == "place" else lines.before_and_after(case.before, case.after, binary)
        pages.append(render("finding.html", finding=row, case=case, plots=plots, binary=binary, classic=audit.classic))
    place = {} if labels is None else {name: number for number, name in enumerate(labels)}
    about = [[place[name] for name in cases.labels_of(row) if name in place] if place else [] for row in rows]
    contents.data["findings"] = findings.select(
        "kind",
        "note",
        "answers",
        "students",
        pl.col("evidence").round(1),
        number="finding",
        name=pl.Series([words.finding(row, _HEADLINE) for row in rows], dtype=pl.String),
        labels=pl.Series(about, dtype=pl.List(pl.Int64)),
        page=pl.Series(pages, dtype=pl.String).extend_constant(None, len(rows) - len(pages)),
    )
    own = audit.finding_items
    own = own.select("part", "flow", by="by_finding", finding=pl.col("finding") - 1, item=codes(own["item"], items))
    contents.data["findingItems"] = own.filter(pl.col("item") >= 0, pl.col("finding") < len(rows))
    contents.data["briefFinding"] = render("brief.html", drawn=len(pages), kind="finding")
    if len(findings) < len(audit.findings):
        listed = f"For size, the page lists the {len(findings):,} strongest of {len(audit.findings):,} findings."
        contents.leave_out("findings", f"{listed} findings.csv, from “cogtrace audit”, has all.")


def add_choices(contents: Contents, audit: Audit) -> None:
    if len(audit.choices.given) + len(audit.choices.steps) <= MOST_LABELS:
        contents.data["choices"] = audit.choices._asdict()
    else:
        contents.leave_out("choices", "For size, this page cannot save a choice of findings. “cogtrace apply” can.")


def add_changes(contents: Contents, changes: pl.DataFrame, skills: pl.DataFrame) -> None:
    """`skills` gives the `name` that the page has for each `skill`."""
    shown = changes.head(MOST_CHANGES).with_columns(pl.col("skill").replace(skills["skill"], skills["name"]))
    contents.data["changes"] = shown
    if len(shown) < len(changes):
        listed = f"For size, the page lists the first {len(shown):,} of {len(changes):,} changes."
        contents.leave_out("changes", f"{listed} changes.csv has all.")
