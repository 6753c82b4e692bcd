"""A log that is one quiz or test: the spread of scores, their reliability, and who missed which questions."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from cogtrace.logs import Log
from cogtrace.model.arrays import Flags, Floats, Ints
from cogtrace.report.marks import HALF

_MOST_QUESTIONS = 200
_MOST_BARS = 20  # with more questions, the spread is drawn in tenths
_FEWEST_FOR_RELIABILITY = 10  # students
_MOST_GROUPS = 8


class Group(NamedTuple):
    """Each of these students missed each of these items. Both are in the log's numbering."""

    items: Ints
    students: Ints


class Quiz(NamedTuple):
    """Scores and reliability are of first answers; what students missed is of their last."""

    questions: int
    scores: Floats  # mean scores of the students who answered at least half of the questions
    reliability: float | None
    retaken: int  # students with several attempts
    missed: Flags  # (students, items)
    attempts: list[str]  # by student: their marks in each attempt, in words
    groups: list[Group]
    blank: Flags  # (students, items): never answered

    @property
    def unfinished(self) -> Ints:
        """The students who answered under half of the questions."""
        return np.flatnonzero(2 * self.blank.sum(axis=1) > self.questions)

    @property
    def error(self) -> float | None:
        """The standard error of measurement, as a share of the marks."""
        return None if self.reliability is None else float(self.scores.std(ddof=1)) * math.sqrt(1 - self.reliability)

    def bars(self) -> dict[str, int]:
        """Return the number of students with each score, by its label."""
        if self.questions <= _MOST_BARS:
            marks = np.floor(self.scores * self.questions + 0.5).astype(int)
            return {str(mark): int((marks == mark).sum()) for mark in range(self.questions + 1)}
        tenths = (self.scores * 10 + 1e-9).astype(int).clip(max=9)
        return {f"{10 * tenth}%+": int((tenths == tenth).sum()) for tenth in range(10)}


def quiz_of(answers: pl.DataFrame, log: Log) -> Quiz | None:
    """Return None unless a class answered much the same few questions, in whole attempts or once each."""
    students, questions, first = len(log.students), len(log.items), answers.filter("first")
    in_attempts = log.occasion is not None or len(first) == len(answers)
    same_questions = np.median(np.bincount(first["student"])) >= 0.8 * questions
    if not (in_attempts and same_questions and students > 1 and 1 < questions <= _MOST_QUESTIONS):
        return None
    marks, missed = _matrix(first, log), _matrix(answers.filter("last"), log) < HALF
    enough = 2 * np.isfinite(marks).sum(axis=1) >= questions
    attempts = answers.group_by("student", "attempt", maintain_order=True).agg(pl.sum("score"), pl.len())
    scored, blanks = (
        pl.col("score").round(1).cast(pl.String).str.strip_suffix(".0"),
        questions - pl.col("len").cast(int),
    )
    aside = pl.when(blanks > 0).then(pl.format(" ({}\u00a0blank)", blanks)).otherwise(pl.lit(""))
    said = pl.format("{}\u00a0of\u00a0{}{}", scored, pl.lit(questions), aside)
    by_student = attempts.group_by("student", maintain_order=True).agg(said.str.join(", then "), pl.len())
    return Quiz(
        questions,
        np.nanmean(marks[enough], axis=1),
        reliability(marks[np.isfinite(marks).all(axis=1)]),
        int((by_student["len"] > 1).sum()),
        missed,
        by_student["score"].to_list(),
        groups_of(missed),
        np.isnan(marks),
    )


def _matrix(answers: pl.DataFrame, log: Log) -> Floats:
    marks = np.full((len(log.students), len(log.items)), np.nan)
    marks[answers["student"].to_numpy(), answers["item"].to_numpy()] = answers["score"].to_numpy()
    return marks


def reliability(marks: Floats) -> float | None:
    """Return Cronbach's alpha of (students, questions), or 0 if it is negative; None if it cannot be estimated."""
    students, questions = marks.shape
    if students < _FEWEST_FOR_RELIABILITY or (total := marks.sum(axis=1).var()) < 1e-12:
        return None
    return float(np.clip(questions / (questions - 1) * (1 - marks.var(axis=0).sum() / total), 0, 1))


def groups_of(missed: Flags) -> list[Group]:
    """Return groups of two students or more who all missed the same two questions or more. Nobody is in two.

    Each starts from the pair of questions that most of the remaining students missed, and takes in further questions
    while that adds to the number of misses, students times questions, that teaching the group would address.
    """
    left, groups = np.arange(len(missed)), list[Group]()
    while len(groups) < _MOST_GROUPS:
        misses = missed[left].astype(float)
        pairs = np.triu(misses.T @ misses, 1)
        if pairs.max() < 2:
            break
        items = [int(each) for each in np.unravel_index(pairs.argmax(), pairs.shape)]
        students = left[missed[left][:, items].all(axis=1)]
        while True:
            also = missed[students].sum(axis=0)
            also[items] = 0
            item = int(also.argmax())
            if also[item] < 2 or also[item] * (len(items) + 1) <= len(students) * len(items):
                break
            items.append(item)
            students = students[missed[students, item]]
        groups.append(Group(np.sort(items), students))
        left = np.setdiff1d(left, students)
    return groups
