"""Commands and methods that take a model read their log as its own was read."""

import json

import numpy as np
import polars as pl
import pytest

import cogtrace
from cogtrace.cli import main

FIT = "--skills 1 --classic --quiet"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marks = np.random.default_rng(0).integers(101, size=80)
    log = pl.DataFrame({"student": np.arange(80) // 8, "item": np.arange(80) % 4, "correct": 1, "mark": marks})
    log.write_csv("log.csv")
    log.with_columns(pl.col("mark") // 10).write_csv("out_of_10.csv")

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        assert stop.value.code == 0
        return capsys.readouterr().out

    return run


def test_columns_pass_mark_and_scale_are_remembered(run, tmp_path):
    run(f"fit log.csv --outcome mark --pass-mark 50 -o first {FIT}")
    passed = (pl.read_csv("log.csv")["mark"] >= 50).cast(float).to_list()
    assert "--outcome mark" in run("predict first/model.cogtrace log.csv -o predictions.csv")
    assert pl.read_csv("predictions.csv")["outcome"].to_list() == passed

    run(f"fit log.csv --from first/model.cogtrace -o second {FIT}")
    assert json.loads((tmp_path / "second/summary.json").read_text())["settings"]["pass_mark"] == 50
    model = cogtrace.load("second/model.cogtrace")
    assert model.predict("log.csv")["outcome"].to_list() == passed
    with pytest.warns(cogtrace.CogtraceWarning, match="above 10, but the model was fitted on outcomes of up to"):
        model.mastery("out_of_10.csv")
    with pytest.warns(cogtrace.CogtraceWarning, match="scale is not carried over"):
        cogtrace.CognitiveTracer(skills=1, classic=True, from_model=model, afresh=True).fit("out_of_10.csv")
