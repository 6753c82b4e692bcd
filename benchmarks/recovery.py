"""How well default settings recover a known map. Prints the tables of docs/recovery.md.

python benchmarks/recovery.py [--seeds 5] [--first-seed 0] [CHECK ...]
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

import cogtrace
from cogtrace.model import simulation
from cogtrace.model.arrays import owners
from cogtrace.model.skillmap import from_entries, one_hot


def fit(log, **options):
    return cogtrace.CognitiveTracer(quiet=True, threads=1, **options).fit(log)


def main_skills(model):
    heaviest = model.skills_.sort("weight", descending=True, maintain_order=True).unique("item", keep="first")
    return heaviest.sort("item")


def simulated(q, paths, rng):
    """The log, with ids that sort as their numbers do."""
    answers = simulation.simulate(simulation.ordinary_course(q, rng), paths, rng).answers
    log = pl.DataFrame({"student": owners(answers.offsets), "item": answers.item, "correct": answers.outcome})
    return log.with_columns(pl.col("student", "item").cast(pl.String).str.zfill(5))


def course(order, items, skills, students, answers, rng):
    skill = rng.permutation(items) % skills
    if order in ("interleaved", "unrelated"):
        unit = skill // 3 if order == "interleaved" else rng.permutation(items) % 10
        paths = simulation.in_units(unit, students, answers, rng)
    else:
        paths = getattr(simulation, order)(items, students, answers, rng)
    return skill, simulated(one_hot(skill), paths, rng)


def recovery(*design):
    def check(rng):
        skill, log = course(*design, rng)
        model = fit(log)
        found = main_skills(model)["skill"]
        return {
            "adjusted Rand index": adjusted_rand_score(skill, found),
            "skills reported": model.summary_["skills"],
            "mixed items invented": model.summary_["mixed_items"],
        }

    return check


def mixed(rng):
    skill, halves = rng.permutation(100) % 10, np.arange(15)
    other = (skill[halves] + rng.integers(1, 10, 15)) % 10
    q = from_entries(np.append(np.arange(100), halves), np.append(skill, other), np.ones(115), 10)
    rows = fit(simulated(q, simulation.shuffled(100, 2000, 150, rng), rng)).skills_
    rows = rows.with_columns(pl.col("item").cast(int))
    pure = rows.filter(pl.col("item") >= 15, pl.col("weight") == 1)
    true_skill = {name: np.bincount(skill[part["item"]]).argmax() for (name,), part in pure.group_by("skill")}
    found = {item: {true_skill.get(name) for name in part["skill"]} for (item,), part in rows.group_by("item")}
    return {
        "found, with both skills right": sum(found[item] == {skill[item], other[item]} for item in halves),
        "invented": rows.filter(pl.col("item") >= 15, pl.col("weight") < 1)["item"].n_unique(),
    }


def matched(skill, found):
    """For each item, the true skill to which its found skill is matched one to one, or -1."""
    names, found = np.unique(found, return_inverse=True)
    true_of = np.full(len(names), -1)
    rows, columns = linear_sum_assignment(-contingency_matrix(skill, found))
    true_of[columns] = rows
    return true_of[found]


def thin(rng):
    skill, log = course("shuffled", 200, 10, 150, 100, rng)
    table = main_skills(fit(log))
    right, confidence = matched(skill, table["skill"].to_numpy()) == skill, table["confidence"].to_numpy()
    return {
        "share placed rightly": right.mean(),
        "mean confidence minus that share": confidence.mean() - right.mean(),
        "share right where confidence is .9 or more": right[confidence >= 0.9].mean(),
    }


def public(name):
    return pl.read_csv(Path(os.environ["COGTRACE_DATA"]) / name, infer_schema=False)


def labels_of(log):
    return log.group_by("item").agg(pl.first("skill"), answers=pl.len()).sort("item")


def cloze(rng):
    log, seed = public("logs/cloze.csv.gz"), int(rng.integers(1000))
    runs = {"with item text": {"item_text": "item"}, "from the answers alone": {}}
    return {
        f"adjusted Rand index {name}": adjusted_rand_score(
            labels_of(log)["skill"], main_skills(fit(log, skills=18, seed=seed, **options))["skill"]
        )
        for name, options in runs.items()
    }


def exam(_):
    answers, marks = public("exports/forget_se.csv"), public("exports/forget_se_exam.csv")
    log = cogtrace.read_log(answers, item="qid", time="log_id")
    by_skill = marks.drop("OverallScorePercentage").unpivot(index="user_id", variable_name="skill", value_name="exam")
    by_skill = by_skill.select(
        student="user_id", skill=pl.col("skill").str.strip_prefix("KC"), exam=pl.col("exam").cast(float)
    )
    shares = answers.group_by(student="user_id", skill="sequence_id").agg(share=pl.col("correct").cast(float).mean())
    clamped = fit(log, labels="sequence_id", keep_labels=True).mastery(log)
    each = by_skill.join(shares, on=["student", "skill"]).join(clamped, on=["student", "skill"]).drop_nulls()
    overall = (
        marks.select(student="user_id", exam=pl.col("OverallScorePercentage").cast(float))
        .join(fit(log).mastery(log).group_by("student").agg(pl.mean("mastery")), on="student")
        .join(answers.group_by(student="user_id").agg(share=pl.col("correct").cast(float).mean()), on="student")
    )
    predictors = {"mastery": "mastery", "share": "percent correct"}
    return {
        **{
            f"AUC by skill, labels kept: {name}": roc_auc_score(each["exam"] >= 0.5, each[key])
            for key, name in predictors.items()
        },
        **{
            f"correlation with the total, no labels: {name}": np.corrcoef(overall["exam"], overall[key])[0, 1]
            for key, name in predictors.items()
        },
    }


SIMULATED = {
    "shuffled": recovery("shuffled", 200, 10, 1000, 200),
    "fixed": recovery("fixed_order", 200, 20, 1500, 200),
    "interleaved": recovery("interleaved", 1000, 50, 2000, 250),
    "unrelated": recovery("unrelated", 200, 10, 1000, 140),
    "one-skill": recovery("unrelated", 200, 1, 1000, 140),
    "mixed": mixed,
    "thin": thin,
}
REAL = {"cloze": cloze, "exam": exam}  # one seed each; need COGTRACE_DATA


def print_checks(description, simulated_checks, real_checks, digits=3):
    """A row for each measure of the checks named on the command line."""
    checks = simulated_checks | real_checks
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(checks))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cogtrace.CogtraceWarning)
    print("| Check | Measure | Mean | Each seed |\n|---|---|---|---|")
    for name in arguments.checks or checks:
        seeds = range(arguments.seeds if name in simulated_checks else 1)
        runs = [checks[name](np.random.default_rng(arguments.first_seed + seed)) for seed in seeds]
        for measure in runs[0]:
            values = [run[measure] for run in runs]
            each = ", ".join(f"{round(value, 3):g}" for value in values) if len(values) > 1 else ""
            print(f"| {name} | {measure} | {round(np.mean(values), digits):g} | {each} |", flush=True)


if __name__ == "__main__":
    print_checks(__doc__, SIMULATED, REAL)
