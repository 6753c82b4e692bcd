"""A term replayed in ten instalments, each a refit from the last. Prints the tables of docs/refit.md.

python benchmarks/term.py [--seeds 3] [CHECK ...]
"""

import argparse
import time
import warnings

import numpy as np
import polars as pl
from recovery import main_skills, public
from sklearn.metrics import adjusted_rand_score, log_loss

import cogtrace
from cogtrace.model import simulation
from cogtrace.model.arrays import owners
from cogtrace.model.skillmap import one_hot

INSTALMENTS, ITEMS, SKILLS = 10, 120, 8
LATE, MISPLACED = SKILLS - 1, 0  # the skill of the unit that is added in mid-term, and an item


def fit(table, **options):
    """The model, and the seconds that it took on one thread, reading left out."""
    log, start = cogtrace.read_log(table), time.process_time()
    return cogtrace.CognitiveTracer(threads=1, quiet=True, **options).fit(log), time.process_time() - start


def loss(model, test):
    found = model.predict(test)
    return log_loss(found["outcome"], found["prediction"])


def replay(train, test, first, seed, timed):
    """Each refit is given all the answers so far, or only the new ones. Gives the results, and the last two models."""
    so_far = [train.filter(pl.col("instalment") <= number) for number in range(INSTALMENTS)]
    whole = apart = fit(so_far[0], seed=seed, **first)[0]
    shares = []
    for number, log in list(enumerate(so_far))[1:]:
        whole, seconds = fit(log, from_model=whole, seed=seed, keep_labels=False)
        apart, fewer = fit(log.filter(instalment=number), from_model=apart, seed=seed, keep_labels=False)
        if timed or number == INSTALMENTS - 1:
            fresh, afresh = fit(log, seed=seed)
            shares.append((seconds / afresh, fewer / afresh))
    results, models = {}, {"all so far": whole, "new answers only": apart}
    for (name, model), share in zip(models.items(), np.transpose(shares), strict=True):
        results[f"{name}: log loss above a fresh fit's"] = loss(model, test) - loss(fresh, test)
        results[f"{name}: time over a fresh fit's, median"] = np.median(share)
        results[f"{name}: time over a fresh fit's, worst"] = share.max()
    return results, models


def simulated_log(students, answers, rng, course, items=ITEMS, late=0):
    """The unit that is added comes up only from a student's answer number `late` on."""
    paths = rng.integers(items, size=(students, answers))
    early = np.flatnonzero(np.arange(items) % SKILLS != LATE)
    paths[:, :late] = rng.choice(early, (students, late))
    found = simulation.simulate(course, list(paths), rng).answers
    return pl.DataFrame({"student": owners(found.offsets), "item": found.item, "correct": found.outcome})


def simulated(seed, timed):
    """800 students give 20 answers a week. The first model is held to labels of which one is wrong."""
    rng = np.random.default_rng(seed)
    course = simulation.ordinary_course(one_hot(np.arange(ITEMS) % SKILLS), rng)
    train, test = (simulated_log(students, 200, rng, course, late=100) for students in (800, 400))
    train = train.with_columns(instalment=pl.int_range(pl.len()).over("student") // 20)
    labels = {item: (item + (item == MISPLACED)) % SKILLS for item in range(ITEMS) if item % SKILLS != LATE}
    results, models = replay(train, test, {"labels": labels, "keep_labels": True}, seed, timed)
    for name, model in models.items():
        found = main_skills(model).with_columns(pl.col("item").cast(int)).sort("item")
        late = found.filter(pl.col("item") % SKILLS == LATE)["skill"]
        results[f"{name}: ARI to the truth"] = adjusted_rand_score(found["item"] % SKILLS, found["skill"])
        results[f"{name}: the wrong item is moved"] = found["skill"][MISPLACED] == found["skill"][MISPLACED + SKILLS]
        results[f"{name}: the added unit is a skill"] = (
            (found["skill"] == late[0]).sum() == (late == late[0]).sum() == len(late)
        )
    return results


def assistments17(seed, timed):
    """Its training students' answers, in tenths by time."""
    log = public("logs/assistments17.csv.gz")
    train, test = (log.filter(side) for side in (pl.col("fold").is_null(), pl.col("fold").is_not_null()))
    train = train.with_columns(instalment=(pl.col("time").cast(float).rank("ordinal") - 1) * INSTALMENTS // pl.len())
    return replay(train, test, {}, seed, timed)[0]


def small(seed, _):
    """60 students give 12 answers each, on two thirds of the items of a model of 40,000."""
    rng = np.random.default_rng(seed)
    course = simulation.ordinary_course(one_hot(np.arange(ITEMS) % SKILLS), rng)
    old, test = fit(simulated_log(400, 100, rng, course), seed=seed)[0], simulated_log(400, 100, rng, course)
    new = fit(simulated_log(60, 12, rng, course, items=2 * ITEMS // 3), from_model=old)[0]
    both = main_skills(old).join(main_skills(new), on="item", how="left")
    return {
        "share of items that keep their skill": both["skill"].eq_missing(both["skill_right"]).mean(),
        "log loss above the earlier model's": loss(new, test) - loss(old, test),
    }


CHECKS = {"small": small, "simulated": simulated, "assistments17": assistments17}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--last-only", action="store_true", help="time only the last instalment against a fresh fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cogtrace.CogtraceWarning)
    small(0, False)  # so that no timing includes loading the kernels
    print("| Check | Measure | Each seed |\n|---|---|---|")
    for name in arguments.checks or CHECKS:
        runs = [CHECKS[name](seed, not arguments.last_only) for seed in range(arguments.seeds)]
        for measure in runs[0]:
            digits = 4 if "loss" in measure else 2
            print(
                f"| {name} | {measure} | {', '.join(f'{round(run[measure], digits):g}' for run in runs)} |", flush=True
            )


if __name__ == "__main__":
    main()
