"""What the marks themselves say, with no model: which items go badly, and which students are behind."""

import numpy as np
import polars as pl

from cogtrace.logs import Log
from cogtrace.model.arrays import owners
from cogtrace.model.outcomes import Scale
from cogtrace.report.practice import share_of

HALF = 0.5
FAR_BEHIND = 0.2  # of the marks, under the class on the same items
_FEWEST = 10  # students who tried an item, or answers of a student, before either is singled out


def answers_table(log: Log, scale: Scale) -> pl.DataFrame:
    """Return student, item, attempt, score, first, last: a row an answer, in the log's order and numbering.

    `score` is a share of the scale. `first` and `last` mark the student's first and last answer to that item.
    """
    columns = {
        "student": owners(log.offsets).astype(np.int64),
        "item": log.item.astype(np.int64),
        "attempt": np.zeros(len(log), np.int32) if log.occasion is None else log.occasion,
        "score": share_of(scale, scale.observed(log.outcome)),
    }
    pair = pl.col("student") * len(log.items) + pl.col("item")
    return pl.DataFrame(columns).with_columns(first=pair.is_first_distinct(), last=pair.is_last_distinct())


def item_marks(answers: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Return item, tries, right, attested: the mean score of first tries, with the items that went worst first.

    An item that few tried is not `attested`, and comes after the others. A lone learner has only one first try at
    each item, so all their answers count.
    """
    alone = len(log.students) == 1
    counted = answers if alone else answers.filter("first")
    item, score = counted["item"].to_numpy(), counted["score"].to_numpy()
    tries = np.bincount(item)
    right = np.bincount(item, score) / tries
    attested = tries >= (3 if alone else min(_FEWEST, len(log.students) / 2))
    table = pl.DataFrame({"item": log.items, "tries": tries, "right": right, "attested": attested})
    return table.sort(~pl.col("attested"), "right", -pl.col("tries"), "item")


def student_marks(answers: pl.DataFrame, log: Log, latest: bool) -> pl.DataFrame:
    """Return student, right, usual, behind, with those furthest under the class first.

    `right` is the student's mean score, and `usual` the class's on the same items. With `latest`, only a student's
    last answer to each item counts, so that whoever did well on a second attempt is not behind.
    """
    counted = answers.filter("last") if latest else answers
    student, item, score = (counted[name].to_numpy() for name in ("student", "item", "score"))
    answered = np.bincount(student)
    right = np.bincount(student, score) / answered
    usual = np.bincount(student, (np.bincount(item, score) / np.bincount(item))[item]) / answered
    low = (usual - right >= FAR_BEHIND - 1e-9) | ((right < HALF) & (right < usual))
    columns = {
        "student": log.students,
        "right": right,
        "usual": usual,
        "behind": low & (answered >= min(_FEWEST, len(log.items) / 2)),
        # Shrunk, so that a long record of failure goes before a short one.
        "lag": ((usual - right) * answered / (answered + _FEWEST)).round(9),
        "answers": np.diff(log.offsets),
    }
    return pl.DataFrame(columns).sort(~pl.col("behind"), -pl.col("lag", "answers"), "student").drop("lag", "answers")
