"""The items of each finding, counted by the labels as they were given, and those that other findings bring or take."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

COMES, GOES = "comes", "goes"


class Finding(NamedTuple):
    """It names items and labels by their ids, and a split's parts as the corrected map does."""

    kind: str
    skill: str | None
    suggested: str | None
    evidence: float | None
    members: list[tuple[str | None, str]]  # (part, item); in a split or merge, those that were given its labels
    steps: list[tuple[str | None, str | None, str | None]]  # (item, was, skill), as in choosing.Relabel
    notes: list[str]


class Member(NamedTuple):
    finding: int
    part: str | None
    item: str
    flow: str | None = None  # COMES to the finding's label, or GOES from it
    by_finding: int | None = None


def members_of(findings: dict[int, Finding], given: pl.DataFrame) -> list[Member]:
    """Return the rows of finding_items.csv. `findings` are by their numbers, in the order of their steps."""
    labels, members = _Labels(given), list[Member]()
    for number, finding in findings.items():
        if finding.kind in ("split", "merge"):
            members += labels.marked(number, finding)
        else:
            members += (Member(number, *member) for member in finding.members)
        labels.follow(number, finding)
    return sorted(members, key=lambda member: member.finding)


class _Labels:
    """Each label's items as the findings are taken in turn, and the finding by which each came or went."""

    def __init__(self, given: pl.DataFrame) -> None:
        self._holds: dict[str | None, dict[str, int | None]] = defaultdict(dict)
        self._went: dict[tuple[str | None, str], int] = {}
        for item, label in given.select("item", "skill").iter_rows():
            self._holds[label][item] = None

    def follow(self, number: int, finding: Finding) -> None:
        for step_item, was, skill in finding.steps:
            for item in list(self._holds[was]) if step_item is None else [step_item]:
                if was is not None:
                    self._holds[was].pop(item, None)
                    self._went[was, item] = number
                if skill is not None:
                    self._holds[skill].setdefault(item, number)

    def marked(self, number: int, finding: Finding) -> Iterator[Member]:
        is_split = finding.kind == "split"
        for part, item in finding.members:
            by = self._went.get((finding.skill if is_split else part, item))
            yield Member(number, part, item, None if by is None else GOES, by)
        own, parts = {item for _, item in finding.members}, {item: part for item, _, part in finding.steps}
        for label in [finding.skill] if is_split else [finding.skill, finding.suggested]:
            for item, by in self._holds[label].items():
                if item not in own:
                    yield Member(number, parts.get(item, label), item, COMES, by)
