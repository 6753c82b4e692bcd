"""Whether skills or topics match the known domains of real tests, and whether any are invented where there are none.

python benchmarks/domains.py [--seeds 3] [--first-seed 0] [CHECK ...]
"""

import numpy as np
import polars as pl
from recovery import fit, main_skills, print_checks, public
from scipy.special import expit
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import cogtrace
from cogtrace.model import simulation

TESTS = ("icar16", "icar59", "sat4", "spisa", "wsc", "decimal_ops", "timss07_g8")


def factor_analysis(log, rng):
    """Each item's factor: parallel analysis for their number, then principal components and varimax."""
    table = log.pivot("item", index="student", values="correct", aggregate_function="first", sort_columns=True)
    marks = table.drop("student").cast(float).to_numpy()
    answered = ~np.isnan(marks)

    def components(marks):
        scores = np.nan_to_num((marks - np.nanmean(marks, axis=0)) / (np.nanstd(marks, axis=0) + 1e-9))
        values, vectors = np.linalg.eigh(scores.T @ scores / (answered.T * 1.0 @ answered).clip(min=1))
        return values[::-1], vectors[:, ::-1]

    def shuffled():
        copy = marks.copy()
        for column, kept in zip(copy.T, answered.T, strict=True):
            column[kept] = rng.permutation(column[kept])
        return copy

    values, vectors = components(marks)
    chance = np.quantile([components(shuffled())[0] for _ in range(20)], 0.95, axis=0)
    count = max(int(np.argmin(values > chance)), 1)
    loadings, rotation = vectors[:, :count] * np.sqrt(values[:count]), np.eye(count)
    for _ in range(100):
        rotated = loadings @ rotation
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0)))
        rotation = left @ right
    return np.abs(loadings @ rotation).argmax(axis=1)


def known_domains(name):
    def check(rng):
        log = public(f"domains/{name}.csv.gz")
        truth = log.unique("item").sort("item")["subject" if "subject" in log.columns else "skill"]
        model = fit(log, seed=int(rng.integers(1000)))
        return {
            "topics": model.summary_["topics"],
            "ARI of the topics": adjusted_rand_score(truth, model.topics_.sort("item")["topic"]),
            "skills": model.summary_["skills"],
            "ARI of the skills": adjusted_rand_score(truth, main_skills(model)["skill"]),
            "ARI of factor analysis": adjusted_rand_score(truth, factor_analysis(log, rng)),
        }

    return check


def database_course(rng):
    log, measures = public("logs/dbe_kt22.csv.gz"), {}
    first_label = log.unique("item").sort("item")["skill"].str.split("~~").list.first()
    for name, text in (("with text", public("logs/dbe_kt22_text.csv")), ("without", None)):
        topics = fit(log, item_text=text, seed=int(rng.integers(1000))).topics_.join(log, on="item", how="semi")
        measures[f"topics, {name}"] = topics["topic"].n_unique()
        measures[f"AMI to the first labels, {name}"] = adjusted_mutual_info_score(
            first_label, topics.sort("item")["topic"]
        )
    return measures


def one_trait(rng):
    """Twelve tests of each size, with unequal slopes. Half have guessing, and half come as a log in one fixed order."""
    divided = []
    for students, items in ((60, 12), (400, 15), (1500, 30)):
        for number in range(12):
            logits = rng.lognormal(0.1, 0.4, items) * (rng.normal(size=(students, 1)) - rng.normal(size=items))
            guess = 0.25 * (number % 2)
            right = rng.random(logits.shape) < guess + (1 - guess) * expit(logits)
            table = pl.DataFrame(right.astype(int), [f"q{item}" for item in range(items)]).with_row_index("student")
            if number < 6:
                log = cogtrace.read_log(table, layout="wide")
            else:
                log = table.unpivot(index="student", variable_name="item", value_name="correct")
            summary = fit(log).summary_
            divided.append(summary["skills"] > 1 or summary["topics"] > 1)
    return {f"given more than one skill or topic, of {len(divided)}": sum(divided)}


def drifting(rng):
    """One skill, taught in six blocks of 20 items, to 500 students whose ability walks at random as they go."""
    paths = np.array(simulation.in_units(np.arange(120) // 20, 500, 84, rng))
    ability = rng.normal(size=(500, 1)) + np.cumsum(rng.normal(0.01, 0.1, paths.shape), axis=1)
    right = rng.random(paths.shape) < expit(ability - rng.normal(size=120)[paths])
    log = pl.DataFrame({"student": np.arange(500).repeat(84), "item": paths.ravel(), "correct": right.ravel() * 1})
    summary = fit(log).summary_
    return {"skills": summary["skills"], "topics": summary["topics"]}


if __name__ == "__main__":
    seeded = {name: known_domains(name) for name in TESTS} | {"dbe_kt22": database_course, "drifting": drifting}
    print_checks(__doc__, seeded, {"one-trait": one_trait}, digits=2)
