"""Canvas: a classic quiz's Student Analysis, and the gradebook."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from cogtrace.logs.files.headers import listed
from cogtrace.logs.files.table import Table
from cogtrace.logs.layouts.layout import Layout, Question, Skips

_UNANSWERED, _UNGRADED = "unanswered", "ungraded"
_LEADING_COLUMNS = 2  # at least, as in an anonymous survey
# Programs that cannot repeat a header add to it: 1.0.1, 1.0_duplicated_0.
_POINTS = re.compile(r"(\d++(?:[.,]\d++)?(?:[eE][+-]?\d\d?)?)(?:\.\d+|_duplicated_\d+)?")
_ASSIGNMENT = re.compile(r".\(\d++\)$", re.DOTALL)


def _pairs(headers: Sequence[str]) -> dict[int, tuple[str, float]]:
    """A question has two columns, `501: Its text` and its points. By the second, its id and maximum."""
    asked = {at + 1: match[1] for at, header in enumerate(headers) if (match := re.match(r"(\d+):(\s|$)", header))}
    points = {at: match[1] for at in asked if at < len(headers) and (match := _POINTS.fullmatch(headers[at]))}
    if len(points) < len(asked) or min(asked, default=0) <= _LEADING_COLUMNS:
        return {}
    return {at: (asked[at], float(points[at].replace(",", "."))) for at in asked}


def _questions(table: Table, notes: list[str]) -> list[Question]:
    """A question that was skipped, and an essay that is not yet graded, both show 0 points."""
    pairs, questions, essays = _pairs(table.headers), [], []
    points = {at: table.coded(at) for at in pairs}
    # Canvas counts an ungraded essay among those that are correct.
    counted = np.zeros(len(table)) if (correct := table.called("n correct")) is None else correct.numbers()
    awaits = (counted > sum(each.numbers() > 0 for each in points.values())) & all(most for _, most in pairs.values())
    for at, (item, maximum) in pairs.items():
        responses, marks = table.coded(at - 1), points[at].numbers()
        is_blank, is_zero = responses.blank(), marks == 0
        # A choice that is a picture or an equation is exported as a blank.
        has_pictures = is_blank.all() or (is_blank & (marks > 0)).any()
        is_prose = len(responses.values) == (~is_blank).sum() < 2 * responses.values.str.contains(r"\pL \pL").sum()
        if (marks > 0).any():
            is_ungraded = awaits & is_prose
        else:
            is_ungraded = np.full(len(table), is_prose or awaits[~is_blank].all())
        cells = points[at].text().set(pl.Series(is_zero & is_blank & (not has_pictures)), _UNANSWERED)
        cells = cells.set(pl.Series(is_ungraded := is_ungraded & is_zero & ~is_blank), _UNGRADED)
        questions.append(Question(at, item, cells, maximum))
        if maximum and is_ungraded.any():
            essays.append(item)
    if essays:
        notes.append(
            f"Written answers to {listed(essays)} have 0 points, as they do until they are graded, and are left out. "
            f"If they are wrong, give --recode {_UNGRADED}=wrong."
        )
    return questions


def _assignments(table: Table, notes: list[str]) -> list[Question]:
    columns = zip(table.headers, table.cells, strict=True)
    return [Question(at, name, cells) for at, (name, cells) in enumerate(columns) if _ASSIGNMENT.search(name)]


def _test_student(table: Table) -> Skips:
    """It has one name, in one column or two, and in every language a login of 40 hexadecimal digits."""
    names = table.text("Student").fill_null(table.text("LastName") + ", " + table.text("FirstName"))
    is_test = names.is_in(["Student, Test", "Test Student"]) | table.text("SIS Login ID").str.contains("^[0-9a-f]{40}$")
    if is_test.sum() <= 2:  # More are students whose logins were hashed.
        yield is_test.fill_null(False).to_numpy(), "Canvas's test student"


STUDENT_ANALYSIS = Layout(
    "canvas",
    shape="wide",
    fits=lambda headers: bool(_pairs(headers)),
    questions=_questions,
    student=("id",),
    time=("submitted + attempt", "submitted", "attempt"),
    anonymous=True,
    meanings={f"{_UNANSWERED}|{_UNGRADED}": "skip"},
)
GRADEBOOK = Layout(
    "canvas-gradebook",
    shape="wide",
    markers=("ID", "SIS User ID | SIS Login ID | Section"),
    fits=lambda headers: any(map(_ASSIGNMENT.search, headers)),
    questions=_assignments,
    student=("ID",),
    skips=_test_student,
    meanings={"ex|excused": "skip", "complete": "right", "incomplete": "wrong"},
)
