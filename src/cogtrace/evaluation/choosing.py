"""The given labels with any choice of an audit's findings applied. The page's script/choosing.js does the same."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from cogtrace.errors import InputError
from cogtrace.logs.files.headers import listed

FILE = "edits.json"  # in an audit's folder
WHOLE = 1_000_000  # Weights are whole millionths, so that Python and a browser come to the same digits.
_COLUMNS = {"item": pl.String, "skill": pl.String, "weight": pl.Float64, "combine": pl.String}


class Relabel(NamedTuple):
    """One step of a finding: if the item has the label `was`, it gets `skill` in its place."""

    finding: int
    item: str | None  # None for every item
    was: str | None  # None if the item only gains a label
    skill: str | None  # None if it only loses one


class Choices(NamedTuple):
    """All that is needed to apply findings. `steps` are taken in order, and each makes sense without the others."""

    findings: int  # they are numbered from 1
    given: list[tuple[str, str, int]]  # item, label, weight
    steps: list[Relabel]
    combine: str

    def apply(self, accept: Iterable[int] | None = None, reject: Iterable[int] | None = None) -> pl.DataFrame:
        """Return item, skill, weight, combine: the given labels with just the chosen findings applied."""
        chosen, labels = self._chosen(accept, reject), dict[str, dict[str, int]]()
        for item, skill, weight in self.given:
            labels.setdefault(item, {})[skill] = weight
        for step in self.steps:
            if step.finding in chosen:
                for own in labels.values() if step.item is None else [labels.setdefault(step.item, {})]:
                    self._relabel(own, step)
        rows = [
            (item, skill, weight * WHOLE // sum(own.values()) / WHOLE, self.combine if len(own) > 1 else None)
            for item, own in labels.items()
            for skill, weight in own.items()
        ]
        return pl.DataFrame(rows, _COLUMNS, orient="row")

    def _relabel(self, own: dict[str, int], step: Relabel) -> None:
        if step.was is None:
            weight = sum(own.values()) // len(own) if own else WHOLE
        elif step.was in own:
            weight = own.pop(step.was)
        else:
            return
        if step.skill is not None:
            # Skills that are all needed have no shares to add up.
            own[step.skill] = weight if self.combine == "all" else weight + own.get(step.skill, 0)

    def _chosen(self, accept: Iterable[int] | None, reject: Iterable[int] | None) -> set[int]:
        if accept is not None and reject is None:
            return self._numbers(accept)
        if reject is not None and accept is None:
            return set(range(1, self.findings + 1)) - self._numbers(reject)
        raise InputError("Give either the findings to accept, with --accept, or those to leave out, with --reject.")

    def _numbers(self, named: Iterable[int]) -> set[int]:
        numbers = set(named)
        if unknown := sorted(map(str, numbers.difference(range(1, self.findings + 1)))):
            has = f"findings 1 to {self.findings}" if self.findings else "no findings"
            raise InputError(f"There is no finding {listed(unknown, 5)}: this audit has {has}.")
        return numbers

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(self._asdict(), ensure_ascii=False) + "\n", "utf-8")


def load_choices(folder: Path) -> Choices:
    """Return what `cogtrace audit` saved in that folder."""
    try:
        saved = json.loads((folder / FILE).read_bytes())
        given = [(str(item), str(skill), int(weight)) for item, skill, weight in saved["given"]]
        return Choices(int(saved["findings"]), given, [Relabel(*step) for step in saved["steps"]], saved["combine"])
    except OSError as error:
        raise InputError(
            f"{folder} has no {FILE} to read. Give the folder that `cogtrace audit` wrote, "
            "or run the audit again if it was made by release 0.1."
        ) from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{folder / FILE} is damaged. Run `cogtrace audit` again.") from error
