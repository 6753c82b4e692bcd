"""Forecasts of recall, and the review queue. Prints the tables of docs/forgetting.md; logs come from $COGTRACE_DATA.

python benchmarks/forgetting.py [--seeds 5] [recall] [schedule] [speed]
"""

import argparse
import os
import time
import warnings
from pathlib import Path

import numpy as np

import cogtrace
from cogtrace.evaluation.future import Future
from cogtrace.model.forgetful import START, Memories, study_log
from cogtrace.model.forgetting import DAY
from cogtrace.tracing.forecast import by_gap

LOGS = ("logs/anki_one", "recall/supermemo")
CARDS, DAYS, STUDENTS = 100, 90, 10


def fit(log, **options):
    return cogtrace.CognitiveTracer(quiet=True, threads=1, **options).fit(log)


def recall(_):
    for name in LOGS:
        log = cogtrace.read_log(Path(os.environ["COGTRACE_DATA"]) / f"{name}.csv.gz")
        models = ["student-means", "fsrs", *(["fsrs-pooled"] if len(log.students) > 1 else []), "blend"]
        table = cogtrace.compare(log, hold_out="future", models=models, quiet=True, threads=1)
        print(
            f"\n{name}, {table['answers'][0]:,} reviews\n\n| Model | Log loss | Behind the best, 95% |\n|---|--:|--:|"
        )
        for row in table.iter_rows(named=True):
            behind = f"{row['behind_best_low']:.3f} to {row['behind_best_high']:.3f}"
            print(f"| {row['model']} | {row['log_loss']:.3f} | {behind} |")
        future = Future(log)
        forecasts = future.forecasts(fit(log.select_answers(~future.later)))
        print("\n| Days since, from | Reviews | Observed | Predicted |\n|--:|--:|--:|--:|")
        for band in by_gap(future.days[future.scored], log.outcome[future.scored], forecasts):
            print("| {from_days} | {answers:,} | {observed:.3f} | {predicted:.3f} |".format(**band))


def study(model, seed, choose):
    """Return one student's reviews, their mean true recall over the days, and that on the day after the last."""
    memories, tracer = Memories(1, CARDS, np.random.default_rng(seed)), cogtrace.LiveTracer(model)
    reviews, retained = -CARDS, []
    for day in range(DAYS + 1):
        for place, card in enumerate(choose(tracer, day) if day else range(CARDS)):
            seconds = day * DAY + 20 * place
            tracer.record("new", f"i{card:03}", memories.answer(0, card, seconds / DAY), time=START + seconds)
            reviews += 1
        retained.append(memories.chances(0, np.arange(CARDS), day + 1).mean())
    return reviews, np.mean(retained), retained[-1]


def by_queue(tracer, day):
    return [int(each.item[1:]) for each in tracer.due("new", time=START + day * DAY)]


def in_turn(reviews):
    """Every card at one fixed interval, which spends exactly so many reviews."""
    return lambda _, day: np.arange(reviews * (day - 1) // DAYS, reviews * day // DAYS) % CARDS


def schedule(seeds):
    queue, fixed = [], []
    for seed in range(seeds):
        model = fit(study_log(students=20, items=CARDS, sessions=30, length=30, seed=seed), skills=1)
        for student in 1000 * (seed + 1) + np.arange(STUDENTS):
            queue.append(study(model, student, by_queue))
            fixed.append(study(model, student, in_turn(queue[-1][0])))
    print(f"\n| Schedule | Reviews | Mean recall over {DAYS} days | Recall at the end |\n|---|--:|--:|--:|")
    for name, results in (("`due`", queue), ("Fixed intervals", fixed)):
        print("| {} | {:.0f} | {:.3f} | {:.3f} |".format(name, *np.mean(results, axis=0)))
    ahead = (np.array(queue) > np.array(fixed)).sum(axis=0)
    print(f"\nOf {len(queue)} students, `due` is ahead for {ahead[1]} over the days, and for {ahead[2]} at the end.")


def speed(_):
    print("\n| Model | Maps | Items due, of 20,000 | Milliseconds of CPU |\n|---|--:|--:|--:|")
    for name in ("logs/anki_one", "logs/cloze_timed"):
        model = fit(Path(os.environ["COGTRACE_DATA"]) / f"{name}.csv.gz")
        tracer, rng, seconds = cogtrace.LiveTracer(model), np.random.default_rng(0), START
        for number, card in enumerate(np.concatenate([rng.permutation(20_000) for _ in range(3)])):
            seconds += 10 if number % 500 else DAY
            tracer.record("new", f"card {card}", int(rng.random() < 0.9), time=seconds)
        times = []
        for _ in range(21):
            start = time.process_time()
            due = tracer.due("new", time=seconds + 365 * DAY)
            times.append(time.process_time() - start)
        print(f"| {name} | {model.summary_['maps_in_blend']} | {len(due):,} | {1000 * np.median(times):.0f} |")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (recall, schedule, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(checks)}; by default, all")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cogtrace.CogtraceWarning)
    for check in arguments.checks or checks:
        checks[check](arguments.seeds)
