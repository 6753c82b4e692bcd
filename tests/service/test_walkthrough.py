"""The commands of docs/live.md, as they are written there."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

from cogtrace.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "live.md").read_text("utf-8")


def blocks(heading, language):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.usefixtures("short_search")
def test_a_term(start, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    replies = []
    for line in "".join(blocks("A term", "sh") + blocks("Over HTTP", "sh")[1:]).splitlines():
        match shlex.split(line):
            case ["cogtrace", "serve", model, "--db", "answers.db", "--port", "8000"]:
                server = start(model=model)
            case ["cogtrace", *arguments]:
                with pytest.raises(SystemExit, match="0"):
                    main(arguments)
            case ["curl", *arguments]:
                own = [each.replace(":8000", f":{server.client.base_url.port}") for each in arguments]
                replies.append(json.loads(subprocess.check_output(["curl", "-fs", *own]) or "null"))
            case command:
                subprocess.run(command, check=True)
    old, *receipts, everyone, _, new = replies[:6]
    assert (receipts, [*everyone["students"]]) == ([{"stored": 1, "repeated": 0}] * 2, ["s1", "s2"])
    assert (new["skills"], new["items"]) == (old["skills"], old["items"] + 1)
    assert pl.read_csv("refitted/changes.csv")["change", "item", "skill"].rows() == [
        ("new item", "Percentages: 35% of 80", "Percentages")
    ]
    assert "1 new item" in capsys.readouterr().out
    assert [*replies[-1]] == ["prediction"]

    (example,), names = blocks("In Python", "python"), {}
    exec(example, names)
    assert "mastered" in names["tracer"].status("s1").values() or names["advice"].stuck
