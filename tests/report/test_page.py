import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogtrace import CognitiveTracer, InputError, Report, load, read_log
from cogtrace.cli import main
from cogtrace.report import words
from cogtrace.report.rendering import cut_apart

pytestmark = pytest.mark.usefixtures("short_search")


def marked(log, marks):
    return log.with_columns(correct=marks(log["correct"].to_numpy(), np.random.default_rng(0).random(len(log))))


ODD_FITS = {
    "one skill": (lambda log: log, {"skills": 1}, "taken together"),
    "a skill an item": (lambda log: log, {"labels": "item", "keep_labels": True}, "21 items in 21 skills"),
    "one student": (lambda log: log.filter(student="student 01"), {}, "the model is untested"),
    "one answer": (lambda log: log.head(1), {}, "1 item, answered by 1 student"),
    "all right": (lambda log: log.with_columns(correct=1), {"skills": 1}, "No item went badly"),
    "twelve answers": (lambda log: log.head(12), {}, "Too few answered any one item"),
    "classic": (lambda log: log, {"skills": 1, "classic": True}, "likely to know this"),
    "grades": (
        lambda log: marked(log, lambda y, u: 30 + 40 * y + 25 * u),
        {"skills": 1},
        "of the marks at the first try",
    ),
    "partial": (lambda log: marked(log, lambda y, u: np.where(u < 0.2, 0.5, y)), {"skills": 1}, "of the marks"),
    "several labels": (
        lambda log: log,
        {"labels": pl.DataFrame({"item": ["item 01", "item 01", "item 02", "unasked"], "skill": list("abaa")})}
        | {"keep_labels": True},
        "What of an item with several skills?",
    ),
}


@pytest.mark.parametrize(("change", "settings", "phrase"), ODD_FITS.values(), ids=ODD_FITS)
def test_odd_fits_have_a_sound_report(course, write_page, unpacked, change, settings, phrase):
    log = change(course.log)
    model = CognitiveTracer(threads=1, **settings).fit(log)
    page = unpacked(write_page(model, log))
    assert phrase in page
    assert ("likely to know" in page) == ("classic" in settings)
    assert "skill 1" not in page or model.summary_["skills"] > 1
    assert all(float(gap) < 50 for gap in re.findall(r"off it by ([\d.]+) percentage", page))
    assert not re.search(r"\b(nan|inf|None)\b", page)
    assert ElementTree.fromstring(Report(model, log).skill_map().svg).get("role") == "img"


def test_student_ids_can_be_left_out(model, course, write_page, unpacked):
    log = read_log(course.log.with_columns(student="pupil-" + pl.col("student")))
    log = replace(log, reading=replace(log.reading, warnings=("pupil-student 01 looks odd.",)))
    assert all(text in unpacked(write_page(model, log)) for text in ("pupil-student 01 looks odd.", "pupil-student 80"))
    assert "pupil-" not in unpacked(write_page(model, log, hide_student_ids=True))
    assert "pupil-" not in repr(vars(Report(model, log, hide_student_ids=True).student_path("pupil-student 01")))


def test_fit_writes_the_same_report_for_any_threads_and_from_the_saved_model(course, tmp_path, write_page):
    course.log.write_csv(log := tmp_path / "log.csv")
    for threads in "12":
        with pytest.raises(SystemExit, match="0"):
            main(["fit", str(log), "-o", str(tmp_path / threads), "--threads", threads, "--hide-student-ids", "-q"])
    again = write_page(load(tmp_path / "1/model.cogtrace"), log, hide_student_ids=True).read_bytes()
    assert (tmp_path / "1/report.html").read_bytes() == (tmp_path / "2/report.html").read_bytes() == again
    assert str(tmp_path).encode() not in again


def test_a_report_can_be_of_other_students_and_unseen_items(model, course, write_page, unpacked):
    log = course.log.head(60).with_columns(pl.col("item").replace(course.log["item"][0], "new"))
    page = unpacked(write_page(model, log))
    assert "Read 60 answers by 2 students" in page
    assert f"their items are in no skill: {len(log.filter(item='new'))} answers" in page
    assert "checks labels against the answers" in page
    with pytest.raises(InputError, match="knows none of the items"):
        Report(model, log.with_columns(item=pl.lit("new")))


def test_plots_are_svg_with_labelled_axes_whatever_the_names(course, tmp_path):
    name = "a\x07<b>&$x$"
    labels = course.skills.with_columns(pl.col("skill").replace("true skill 1", name))
    report = Report(CognitiveTracer(labels=labels, keep_labels=True, threads=1).fit(course.log), course.log)
    plots = {
        "Opportunity to practise": report.learning_curve(name),
        "a\ufffd<b>&$x$": report.skill_map(),
        "Your labels": report.label_overlap(),
        "not practised": report.mastery(),
        "Mastery": report.student_path("student 02"),
        "Predicted share right": report.calibration(),
    }
    for label, plot in plots.items():
        plot.save(tmp_path / "plot.svg")
        assert label in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()
        assert plot._repr_svg_() == (tmp_path / "plot.svg").read_text("utf-8")


def test_the_heat_map_colours_only_what_was_practised(model, course):
    log = course.log.filter(pl.int_range(pl.len()).over("student") < 2).head(40)
    cells = re.findall(r"M(\d+) \d+H(\d+)v1", Report(model, log).mastery().svg)
    assert sum(int(end) - int(start) for start, end in cells) == len(model.mastery(log)) < 20 * 3


def test_plots_of_what_is_not_there_are_refused(course):
    report = Report(CognitiveTracer(skills=1, threads=1).fit(course.log), course.log)
    with pytest.raises(InputError, match="no skill 'x'"):
        report.learning_curve("x")
    with pytest.raises(InputError, match="no student 'x'"):
        report.student_path("x")
    with pytest.raises(InputError, match="without labels"):
        report.label_overlap()


def test_a_model_shows_a_summary_in_a_notebook(course):
    labels = course.skills.with_columns(pl.col("skill").replace("true skill 1", "<img src=x>"))
    model = CognitiveTracer(labels=labels, keep_labels=True, threads=1)
    assert "Skills:" not in model._repr_html_()
    shown = model.fit(course.log)._repr_mimebundle_()["text/html"]
    assert "Skills: 3, items: 21, students: 80" in shown
    assert "&lt;img src=x&gt;" in shown
    assert "<img" not in shown


def test_calibration_is_of_held_out_students_where_there_are_any(model, course):
    bins = model.summary_["held_out"]["calibration"]
    plot = Report(model, course.log).calibration()
    assert "by held-out students" in plot.caption
    assert re.findall(r"<title>(.*?) answers?</title>", plot.svg) == [
        f"predicted {each['predicted']:.0%}, observed {each['observed']:.0%}, {each['answers']:,}" for each in bins
    ]
    assert "of 90 answers in this log" in Report(model, course.log.head(90)).calibration().caption


NAMES = st.lists(st.tuples(*[st.sampled_from(["a" * 40, "b" * 40, "a" * 20 + "b" + "a" * 19, "分" * 30, ""])] * 4))


@given(NAMES, st.integers(30, 80))
def test_names_that_differ_are_cut_so_that_they_still_do(pieces, room):
    names = ["".join(each) for each in pieces]
    cut = cut_apart(names, room)
    assert len(set(cut)) == len(set(names)) == len(set(zip(names, cut, strict=True)))
    assert all(len(label) <= room for label in cut)


def test_a_cut_shows_where_long_names_differ():
    names = [
        f"Course / Unit on the area of shapes / {word} / Second step of the second problem" for word in ("cone", "ring")
    ]
    assert ["cone" in cut_apart(names, 34)[0], "ring" in cut_apart(names, 34)[1]] == [True, True]


def test_a_finding_says_which_number_is_the_item_and_is_no_surer_than_its_evidence():
    row = {"kind": "move", "item": "4", "skill": "0", "suggested": "4", "parts": None, "evidence": 12}
    assert words.finding(row) == "Item “4” fits the label “4” better than its label “0”"
    assert words.finding(row | {"kind": "merge", "item": None}) == "The labels “0” and “4” may be one skill"
