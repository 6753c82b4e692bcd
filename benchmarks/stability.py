"""Whether the map comes out the same twice, on the logs in $COGTRACE_DATA/logs. Prints a table of docs/recovery.md.

python benchmarks/stability.py [CHECK ...]
"""

import argparse
import warnings
from itertools import combinations

import numpy as np
import polars as pl
from recovery import fit, labels_of, main_skills, matched, public
from sklearn.metrics import adjusted_rand_score

import cogtrace

HALVINGS, SEEDS = 4, 4


def agreement(first, second):
    """The adjusted Rand index, except that a map of one skill scores 0."""
    return adjusted_rand_score(first, second) if min(first.n_unique(), second.n_unique()) > 1 else 0.0


def halves(name):
    log, indices, sure, stayed = public(f"logs/{name}.csv.gz"), [], 0, 0
    for seed in range(HALVINGS):
        students = np.random.default_rng(seed).permutation(log["student"].unique().sort())
        first = pl.col("student").is_in(students[::2].tolist())
        models = [fit(log.filter(side)) for side in (first, ~first)]
        one, other = (main_skills(each).join(each.items_, on="item").filter(pl.col("answers") >= 5) for each in models)
        both = one.join(other, on="item")
        indices.append(agreement(both["skill"], both["skill_right"]))
        for own, theirs in (("", "_right"), ("_right", "")):
            skill = np.unique(both[f"skill{own}"].to_numpy(), return_inverse=True)[1]
            confident = both[f"confidence{own}"].to_numpy() >= 0.9
            sure += confident.sum()
            stayed += (matched(skill, both[f"skill{theirs}"].to_numpy()) == skill)[confident].sum()
    return {"ARI between halves": indices, "share of confident items in the matching skill": [stayed / sure]}


def seeds(name):
    log = public(f"logs/{name}.csv.gz")
    models = [fit(log, seed=seed) for seed in range(SEEDS)]
    maps = [main_skills(model)["skill"] for model in models]
    return {
        "ARI between seeds": [agreement(*pair) for pair in combinations(maps, 2)],
        "ARI to the labels": [agreement(each, labels_of(log)["skill"]) for each in maps],
        "skills": [model.summary_["skills"] for model in models],
    }


CHECKS = {
    **{f"halves:{name}": halves for name in ("statics", "assistments09", "geometry")},
    **{f"seeds:{name}": seeds for name in ("statics", "assistments09", "geometry", "cloze")},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    warnings.simplefilter("ignore", cogtrace.CogtraceWarning)
    print("| Log | Measure | Mean | Each |\n|---|---|--:|---|")
    for check in parser.parse_args().checks or CHECKS:
        name = check.rpartition(":")[2]
        for measure, values in CHECKS[check](name).items():
            each = ", ".join(f"{round(value, 2):g}" for value in values) if len(values) > 1 else ""
            print(f"| {name} | {measure} | {round(np.mean(values), 2):g} | {each} |", flush=True)


if __name__ == "__main__":
    main()
