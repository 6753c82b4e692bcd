"""The order of a refit's stages."""

from dataclasses import replace

import numpy as np
import polars as pl

from cogtrace.discovery.holdout import FEWEST_STUDENTS
from cogtrace.discovery.result import Job
from cogtrace.discovery.revision import Memory
from cogtrace.fitting import overlap
from cogtrace.fitting.arrays import answers_of, item_totals
from cogtrace.fitting.everyone import expectation_of
from cogtrace.fitting.hints import text_columns
from cogtrace.fitting.options import Options
from cogtrace.fitting.parts import Divided, Parts, at_hand, divided, size_of
from cogtrace.fitting.pipeline import Found, Refit
from cogtrace.fitting.refit.blend import Quarter, with_earlier_blend
from cogtrace.fitting.refit.earlier import Earlier, given_with, inherited, norms_with, told_places
from cogtrace.fitting.refit.maps import Maps
from cogtrace.logs import Log
from cogtrace.model.parameters import LEARN, NEVER
from cogtrace.model.workers import Workers
from cogtrace.progress import Progress


def continue_fit(
    whole: Log | Divided, earlier: Earlier, options: Options, workers: Workers, progress: Progress
) -> Found:
    whole, options = divided(whole) if isinstance(whole, Log) else whole, inherited(options, earlier)
    log, scale, size, known = at_hand(whole), earlier.scale, size_of(whole), earlier.answered
    items = pl.concat([earlier.items[:known], log.items.alias("item")]).unique(maintain_order=True)
    parts = whole.parts if isinstance(whole, Divided) else Parts([log])
    totals = np.sum(list(parts.map(lambda part: item_totals(part, scale, items))), axis=0)
    sketch = np.sum(list(parts.map(overlap.sketch_of)), axis=0)
    before, means = np.pad(
        np.array([earlier.item_answers, earlier.item_means])[:, :known], ((0, 0), (0, len(items) - known))
    )
    both = overlap.shared(earlier.sketch, sketch, before, totals[0]).round()
    memory = Memory(before - both, (before - both) / before.clip(min=1))
    totals += memory.answers, memory.answers * means

    given = given_with(earlier, log, options, items, totals[0])
    answers, old = answers_of(log, scale, items).canonical(), earlier.predictor
    spec = options.spec(scale, answers.shows_change or bool((old.reported.rates[:, LEARN] > NEVER).any()))
    # Only a log that outweighs what is left of the earlier ones tests the map, and chooses the blend again.
    outweighs = size.answers > memory.answers.sum() and answers.students >= FEWEST_STUDENTS
    if not spec.classic and (outweighs or old.norms is not None):
        answers = replace(answers, norms=norms_with(old.norms, answers, memory, spec.gaussian, outweighs))
    hints, combine = given.hints.of_items(np.arange(len(items))), options.combine or given.combine
    spec = spec.suited_to(answers)
    job = Job(spec, answers, hints, options.skills, options.keep_labels, int(options.seed), workers, progress, combine)

    progress("Bringing the map up to date", 0, 1)
    maps = Maps(job, earlier, memory, expectation_of(job, whole, scale, items) if isinstance(whole, Divided) else None)
    quarter = Quarter(maps) if outweighs else None
    reported = maps.revised(*told_places(earlier, log, options, given, items), tested=outweighs)
    done = with_earlier_blend(maps, reported) if quarter is None else quarter.with_new_blend(reported)
    return Found(
        options,
        job,
        given,
        scale,
        size,
        totals,
        done.discovery,
        done.predictor,
        done.held_out,
        (log.reading.label_columns, text_columns(log)),
        overlap.united(earlier.sketch, sketch, before.sum(), size.answers, both.sum()),
        Refit(done.names, int(both.sum()), earlier.summary),
    )
