"""From a DataShop export through `fit` and `export`, to a file that DataShop's KC-model import takes."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from cogtrace import read_log

# Invented. One problem and step is in two units, and steps have quotes, commas and letters beyond ASCII.
STEPS = {
    ("Area", "P1", 'x = "5", π'): ["größe", "units"],
    ("Volume", "P1", 'x = "5", π'): ["cube"],
    ("Area", "P2", "side"): ['the "long" side, squared'],
    ("Volume", "P3", "height"): ["cube", "größe", "units"],
}
UNANSWERED = ("Volume", "P4", "never met")


def imported(path):
    """The file's one model, as its name and each step's skills. It fails if a rule of the import is broken."""
    raw = Path(path).read_bytes()
    assert not raw.startswith(b"\xef\xbb\xbf")
    headers, *rows = (line.split("\t") for line in raw.decode("utf-8").splitlines())
    assert headers[0] == "Step ID"
    assert {len(row) for row in rows} == {len(headers)}
    (model,) = {header for header in headers if header.startswith("KC")}
    assert re.fullmatch(r"KC \([A-Za-z0-9 _-]{1,50}\)", model)
    skills = {
        row[0]: sorted(cell for header, cell in zip(headers, row, strict=True) if header == model and cell.strip())
        for row in rows
    }
    assert len(skills) == len(rows)
    assert not any("~~" in skill for own in skills.values() for skill in own)
    return model, skills


def write(path, headers, rows):
    Path(path).write_text("".join("\t".join(map(str, row)) + "\n" for row in [headers, *rows]), "utf-8")


@pytest.mark.usefixtures("short_search")
@pytest.mark.parametrize(
    ("unit_header", "unit", "headers"),
    [
        ("Problem Hierarchy", "Unit {}", ["Step Start Time", "First Attempt"]),
        ("Level (Unit)", "{}", ["Time", "Outcome"]),
    ],
    ids=["rollup", "transactions"],
)
def test_a_fitted_map_keeps_every_rule_of_the_import(run, unit_header, unit, headers):
    rng = np.random.default_rng(0)
    answers = [
        (student, unit.format(name), problem, step, 1, "~~".join(skills), f"2020-01-01 10:0{minute}:00", outcome)
        for student in range(12)
        for minute, ((name, problem, step), skills) in enumerate(STEPS.items())
        for outcome in [rng.choice(["correct", "incorrect"])]
    ]
    columns = ["Anon Student Id", unit_header, "Problem Name", "Step Name", "Attempt At Step", "KC (Old)", *headers]
    write("export.txt", columns, answers)
    steps = [
        (f"id{n}", f"(Unit) {name}", *step, "old", " ", "") for n, (name, *step) in enumerate([*STEPS, UNANSWERED])
    ]
    models = ["KC (Old)", "KC (Old)", "KC (new KC model name)"]
    write("template.txt", ["Step ID", "Problem Hierarchy", "Problem Name", "Step Name", *models], steps)
    item = [word for column in (unit_header, "Problem Name", "Step Name") for word in ("--item", column)]
    run("fit", "export.txt", *item, "--labels", "KC (Old)", "--keep-labels", "--combine", "all", "-o", "fit", "-q")
    expected = {f"id{n}": skills for n, skills in enumerate([*STEPS.values(), []])}
    for source in ("model.cogtrace", "skills.csv"):
        run("export", f"fit/{source}", "--datashop", "template.txt", "-o", "kc.txt", "--name", "My map_2-b")
        assert imported("kc.txt") == ("KC (My map_2-b)", expected)
        assert 'x = "5", π\t' in Path("kc.txt").read_text("utf-8")


def test_a_real_template_is_filled_with_its_own_step_ids(run, public_data):
    exports = public_data / "exports"
    log = read_log(exports / "datashop_geometry_transactions.txt.gz")
    pl.DataFrame({"item": log.items, "skill": log.items}).write_csv("skills.csv")
    run("export", "skills.csv", "--datashop", str(exports / "datashop_geometry_kc_models.txt"), "-o", "kc.txt")
    ready = exports / "datashop_geometry_kc_import.txt"
    steps = pl.read_csv(ready, separator="\t", quote_char=None).select("Step ID", "Problem Name", "Step Name")
    assert imported(ready)[1].keys() == set(steps["Step ID"])
    assert imported("kc.txt")[1] == {step_id: [f"{problem} / {step}"] for step_id, problem, step in steps.rows()}
