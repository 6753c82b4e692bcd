"""An earlier model beside a new log: whether it can be continued, and what the two say of items."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import ndtr

from cogtrace.discovery.graphs import Features, strongest
from cogtrace.discovery.revision import Memory
from cogtrace.errors import InputError
from cogtrace.fitting.hints import Given, given_of, if_present, label_features, label_table
from cogtrace.fitting.options import Options
from cogtrace.fitting.placing import named_rows
from cogtrace.fitting.scales import other_scale, suits
from cogtrace.logs import Log, read_item_text, read_labels
from cogtrace.logs.labels.skills import Labels
from cogtrace.logs.layouts.service import EXPORT
from cogtrace.model.answers import Answers
from cogtrace.model.arrays import Floats, Ints, sums_by
from cogtrace.model.history import PSEUDO_ANSWERS, Norms, norms_of
from cogtrace.model.outcomes import Scale
from cogtrace.tracing.predictor import Predictor

_INHERITED = ("classic", "no_priors", "fix", "max_guess", "max_slip", "inference", "pass_mark", "outcome_type")
_STATED = "skill"  # the column in which the service exports the skills that answers carried


class Earlier(NamedTuple):
    """These are as in `Fitted`."""

    items: pl.Series
    skills: pl.Series
    scale: Scale
    predictor: Predictor
    confidence: Floats
    item_answers: Ints
    item_means: Floats
    label_column: str | None
    label_names: pl.Series
    labels: Features | None
    text_column: str | None
    texts: pl.Series | None
    summary: dict[str, Any]
    sketch: Floats | None

    @property
    def answered(self) -> int:
        """How many items had answers. They come first."""
        return int(np.count_nonzero(self.item_answers))


def obstacle(earlier: Earlier, options: Options, log: Log) -> str | None:
    """Why the fit must start afresh, if it must. A log on another scale is no reason, but an error."""
    reported, scale = earlier.predictor.reported, earlier.scale
    relabelled = options.keep_labels and options.labels is not None
    reasons = {
        "--afresh asks for that": options.afresh,
        "a DINA model is not continued": options.dina or len(reported.profiles),
        "--search em learns Q from random starts": options.search == "em",
        "--skills asks for another number of skills": options.skills not in (None, reported.q.skills),
        "the earlier model is not classic": options.classic and not reported.classic,
        "the earlier skills are not labels": relabelled
        and not earlier.skills.is_in(earlier.label_names.implode()).any(),
        "--combine differs": reported.q.combine and options.combine not in (None, reported.q.combine),
        "the outcomes are on another scale": options.pass_mark not in (None, scale.pass_mark)
        or options.outcome_type not in (None, scale.kind),
    }
    found = next((reason for reason, holds in reasons.items() if holds), None)
    if found is None and not suits(scale, log):
        raise other_scale(scale, log)
    return found


def inherited(options: Options, earlier: Earlier) -> Options:
    """The earlier model's own settings stand wherever the options say nothing."""
    settings = earlier.summary["settings"]
    unsaid = [name for name in _INHERITED if getattr(options, name) in (None, False) and name in settings]
    return replace(options, **{name: settings[name] for name in unsaid})


def given_with(earlier: Earlier, log: Log, options: Options, answered: pl.Series, counts: Floats) -> Given:
    """Labels and wording, from the options or the columns that the earlier fit used, and else as they were."""
    labels = if_present(earlier.label_column, read_labels, log)
    texts = if_present(earlier.text_column, read_item_text, log)
    column = earlier.text_column
    if options.labels is not None:
        labels = read_labels(options.labels, log)
    if options.item_text is not None:
        texts = read_item_text(options.item_text, log)
        column = options.item_text if isinstance(options.item_text, str) and log.has_column(options.item_text) else None
    if earlier.labels is not None:
        labels = labels or Labels(pl.DataFrame(), earlier.label_column, ())
        table = _overlaid(label_table(earlier.labels, earlier.items, earlier.label_names), labels.table)
        labels = replace(labels, table=table, warnings=labels.warnings if options.labels is not None else ())
    if earlier.texts is not None:
        texts = _overlaid(pl.DataFrame({"item": earlier.items, "text": earlier.texts}), texts)
    if options.keep_labels and labels is None:
        raise InputError("--keep-labels needs labels, and the earlier model has none. Name them with --labels.")
    return given_of(answered, counts, labels, texts, column, options.encoder)


def _overlaid(old: pl.DataFrame, new: pl.DataFrame | None) -> pl.DataFrame:
    if new is None or new.is_empty():
        return old
    return pl.concat([old.join(new, on="item", how="anti", maintain_order="left"), new.select(old.columns)])


def _stated_skills(earlier: Earlier, log: Log) -> pl.DataFrame | None:
    """item, skill, weight: from the log's column of skills, unless it plainly names others than the model's."""
    labels = if_present(_STATED, read_labels, log)
    if labels is None:
        return None
    table, named = labels.table, pl.col("skill").is_in(earlier.skills.implode())
    known = table.filter(pl.col("item").is_in(earlier.items.implode()))
    if log.reading.layout != EXPORT.name and 2 * len(known.filter(named)) < len(known):
        return None
    if earlier.labels is not None:  # a label stands for the skill that has most of its items, as in the service
        home = earlier.skills.gather(strongest(earlier.labels.T @ earlier.predictor.reported.q.matrix(), 1)[:, 0])
        table = table.with_columns(
            pl.when(named).then("skill").otherwise(pl.col("skill").replace(earlier.label_names, home))
        )
    return table


def told_places(
    earlier: Earlier, log: Log, options: Options, given: Given, items: pl.Series
) -> tuple[list[str], Features]:
    """The skills' names, with those that labels bring; and for each item that is told its place, a row of them.

    A new item goes to the skill that its label names, and a label that no earlier item has is a new skill. With
    `keep_labels`, so does every item.
    """
    names, table = earlier.skills, _stated_skills(earlier, log)
    movable = items if options.keep_labels else items[earlier.answered :]
    if given.hints.labels is not None:
        labels = label_table(given.hints.labels, given.items, given.label_names)
        met = labels.filter(pl.col("item").is_in(items[: earlier.answered].implode()))["skill"]
        naming = pl.col("skill").is_in(names.implode()) | ~pl.col("skill").is_in(met.implode()) | options.keep_labels
        labels = labels.filter(naming.all().over("item"))
        table = labels if table is None else _overlaid(table, labels)
    if table is None:
        return names.to_list(), sparse.csr_array((len(items), len(names)))
    table = table.filter(pl.col("item").is_in(movable.implode()))
    if not options.skills:
        names = pl.concat([names, table["skill"].sort()]).unique(maintain_order=True)
    return names.to_list(), label_features(named_rows(table, names), items, names)


def norms_with(old: Norms | None, answers: Answers, memory: Memory, gaussian: bool, outweighs: bool) -> Norms:
    """What is usual among all the answers, earlier ones included."""
    own = norms_of(answers.offsets, answers.item, answers.outcome, answers.time, gaussian)
    share, weight = ndtr(answers.outcome) if gaussian else answers.outcome, memory.answers
    was = own.outcome[-1:] if old is None else old.outcome
    mean = (was[-1] * weight.sum() + share.sum()) / (weight.sum() + len(answers))
    was = was[np.minimum(np.arange(answers.items), len(was) - 1)]
    earlier = weight * was + PSEUDO_ANSWERS * (mean + memory.share * (was - mean))
    usual = (earlier + sums_by(answers.item, share, answers.items)) / (weight + PSEUDO_ANSWERS + answers.item_counts)
    base = own if old is None or (outweighs and (own.timed or not old.timed)) else old
    return base._replace(outcome=np.append(usual, mean), released=own.released)
