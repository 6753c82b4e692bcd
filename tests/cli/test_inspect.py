import json

import pytest

from cogtrace.cli import main
from cogtrace.cli.inspect import short_form
from cogtrace.logs import read_log

LOG = """\
who,unit,task,mark,when,skill
a,1,x,1,01/02/2024,add
a,2,x,2,02/01/2024,add
a,2,y,-1,02/01/2024,add
,2,y,1,02/01/2024,add
"""
OPTIONS = "--student who --item unit --item task --time when --date-order dmy --recode 2=wrong --recode -1=skip"


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(content, options=""):
        (tmp_path / "log.csv").write_text(content)
        with pytest.raises(SystemExit) as stop:
            main(["inspect", str(tmp_path / "log.csv"), *options.split()])
        return stop.value.code, *capsys.readouterr()

    return run


def test_json_has_every_fact_and_options_reach_the_reader(inspect):
    status, out, _ = inspect(LOG, f"{OPTIONS} --json")
    facts = json.loads(out)
    assert status == 0
    assert facts.pop("source").endswith("log.csv")
    assert facts == {
        "layout": "plain",
        "columns": {"student": "who", "item": "unit + task", "outcome": "mark", "time": "when"},
        "rows": 4,
        "answers": 2,
        "students": 1,
        "items": 2,
        "mean_outcome": 0.5,
        "skipped": {"blank student": 1, "not answered or not graded": 1},
        "label_columns": ["skill"],
        "warnings": [],
        "clock": True,
        "notes": [],
    }


def test_text_shows_reasons_and_label_columns(inspect):
    _, out, _ = inspect(LOG, OPTIONS)
    assert "1 blank student" in out
    assert "time: when (used as a clock)" in out
    assert out.splitlines()[-1].split() == ["For", "--labels", "skill"]


def test_warnings_go_to_standard_error(inspect):
    _, out, err = inspect("student,item,correct\n" + "".join(f"s,{n},0\ns,{n},1\n" for n in range(9)), "--json")
    assert json.loads(out)["answers"] == 18
    assert "--first-attempts" in err


def test_decisions_are_shown(inspect):
    content = "student,item,score,Abgabe\ns,p,3,2025-05-07 08:00\ns,q,5,2025-05-06 08:00\n"
    _, out, _ = inspect(content, "--maximum p=4 --maximum q=20")
    assert "from 0.25 to 0.75" in out
    assert "Marks are divided by --maximum" in out
    assert "'Abgabe' holds dates" in out


def test_wide_table(inspect):
    _, out, _ = inspect("1,2,3\n1,0,1\n", "--layout wide --no-header --json")
    assert json.loads(out)["columns"] == {"student": "none (a student a row)", "item": "3 columns, 1 to 3"}


@pytest.mark.parametrize(("options", "advice"), [("", "--student COLUMN"), ("--recode 1=right,2=wrong", "one VALUE")])
def test_bad_input_exits_with_2(options, advice, inspect):
    status, out, err = inspect(LOG, options)
    assert (status, out) == (2, "")
    assert advice in err


def test_short_form(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("user,item,score\ns,p,0\ns,q,1\ns,r,\n")
    assert short_form(read_log(path)).splitlines() == [
        f"Read 2 answers by 1 student to 2 items from {path} (plain layout).",
        "Columns: student = user, item = item, outcome = score.",
        "Skipped: blank outcome: 1.",
    ]
