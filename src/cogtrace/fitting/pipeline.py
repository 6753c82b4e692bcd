"""The stages of a fit, from a log to a predictor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cogtrace.discovery import dina, restarts, search
from cogtrace.discovery.choice import choose
from cogtrace.discovery.result import Comparison, Discovery, Job
from cogtrace.fitting.arrays import answers_of, item_totals
from cogtrace.fitting.everyone import on_everyone
from cogtrace.fitting.hints import Given, read_given, text_columns
from cogtrace.fitting.limits import check_for_dina, check_size
from cogtrace.fitting.options import Options
from cogtrace.fitting.overlap import sketch_of, to_keep
from cogtrace.fitting.parts import Divided, Parts, Size, at_hand, divided, size_of
from cogtrace.fitting.scales import scale_of
from cogtrace.logs import Log
from cogtrace.model.arrays import Floats
from cogtrace.model.outcomes import Scale
from cogtrace.model.workers import Workers
from cogtrace.progress import Progress
from cogtrace.tracing.blend import blended, choose_weights
from cogtrace.tracing.predictor import Predictor


class Refit(NamedTuple):
    names: list[str | None]  # by skill; None for one that is still to be named
    overlap: int  # answers of the log that the earlier model had seen
    summary: dict[str, Any]  # the earlier model's


class Found(NamedTuple):
    options: Options
    job: Job
    given: Given
    scale: Scale
    size: Size
    item_totals: Floats  # (2, items): answers, and their summed outcomes
    discovery: Discovery
    predictor: Predictor
    held_out: Floats | None  # the blend's predictions for the answers of the search's held-out students
    offered: tuple[Sequence[str], Sequence[str]]  # the log's columns that look like labels, and like wording
    sketch: Floats  # of all the answers behind the fit
    refit: Refit | None = None


def fit_log(whole: Log | Divided, options: Options, workers: Workers, progress: Progress) -> Found:
    whole = divided(whole) if isinstance(whole, Log) and not options.dina else whole
    log = at_hand(whole)
    scale = scale_of(log, options)
    answers = answers_of(log, scale).canonical()
    given = read_given(log, options.labels, options.item_text, options.encoder)
    check_size(options, answers, given)
    spec, hints = options.spec(scale, answers.shows_change), given.hints.of_items(np.arange(answers.items))
    answers = answers if spec.classic else answers.with_history(spec.gaussian)
    combine, seed = options.combine or given.combine, int(options.seed)
    job = Job(
        spec.suited_to(answers), answers, hints, options.skills, options.keep_labels, seed, workers, progress, combine
    )
    if options.dina:
        check_for_dina(whole, scale, given)
        found = dina.search(job)
        blend = blend_of(job, found.comparison)
    elif options.search == "em":
        found = restarts.search(job, options.restarts)
        blend = blend_of(job, found.comparison)
    else:
        choice = choose(job.for_candidates())
        blend = blend_of(job, choice.comparison)
        found = search.follow(job, choice, list(blend.others), blend.echo)
    if isinstance(whole, Divided):
        found = on_everyone(job, found, whole, scale)
    predictor = Predictor(
        (found.reported.parameters, *found.others.values()),
        np.array([[blend.reported, *(blend.others[name] for name in found.others), 0.0]]),
        answers.norms,
        found.links,
    )
    parts, items = whole.parts if isinstance(whole, Divided) else Parts([log]), log.items
    totals = np.sum(list(parts.map(lambda part: item_totals(part, scale, items))), axis=0)
    return Found(
        options,
        job,
        given,
        scale,
        size_of(whole),
        totals,
        found,
        predictor,
        blend.held_out,
        (log.reading.label_columns, text_columns(log)),
        to_keep(np.sum(list(parts.map(sketch_of)), axis=0), totals[0].sum()),
    )


class _Blend(NamedTuple):
    reported: float
    others: dict[str, float]  # by the name of a trial
    echo: list[float]  # by its kind
    held_out: Floats | None


def blend_of(job: Job, comparison: Comparison | None) -> _Blend:
    if comparison is None:
        return _Blend(1.0, {}, [], None)
    own, gaussian = comparison.reported, job.spec.gaussian
    others = {} if job.spec.classic else {each.name: each.column for each in comparison.usable if each.name != own.name}
    columns = [own.column, *others.values(), *comparison.echoes]
    weights = choose_weights(columns, comparison.holdout.outcome, gaussian, maps=1 + len(others))
    held_out = blended(weights.values(), [columns[number] for number in weights], gaussian)
    named = {name: weights[number] for number, name in enumerate(others, start=1) if number in weights}
    return _Blend(
        weights.get(0, 0.0),
        named,
        [weights.get(number, 0.0) for number in range(1 + len(others), len(columns))],
        held_out,
    )
