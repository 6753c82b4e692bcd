"""Findings: the differences between the labels and the one corrected map, so that none can contradict another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from cogtrace.evaluation.audit.corrected import Corrected
from cogtrace.logs import Log
from cogtrace.model.arrays import Ints, offsets_of, owners, positions

_COLUMNS = {
    **dict.fromkeys(("kind", "item", "skill", "suggested"), pl.String),
    "evidence": pl.Float64,
    **dict.fromkeys(("answers", "items", "students", "parts"), pl.Int64),
    **{"note": pl.String, "finding": pl.Int64},
}
_MEMBERS = {"finding": pl.Int64, "part": pl.String, "item": pl.String}


class _Finding(NamedTuple):
    kind: str
    skill: str
    suggested: str | None
    evidence: float
    members: list[tuple[str | None, int]]  # (part, item)
    notes: list[str]


def findings_of(corrected: Corrected, log: Log, items: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`Audit.findings` and `Audit.finding_items`, given `Audit.items`."""
    flags = dict(items.select("item", "flag").drop_nulls().iter_rows())
    found = [*_about_items(corrected, flags), *_splits(corrected), *_merges(corrected)]
    student, offsets = owners(log.offsets)[np.argsort(log.item)], offsets_of(np.bincount(log.item))
    rows, members = [], []
    for number, each in enumerate(sorted(found, key=lambda each: -each.evidence), start=1):
        own = np.unique([item for _, item in each.members])
        answered = student[positions(offsets, own)]
        item = None if each.kind in ("split", "merge") else log.items[int(own[0])]
        parts = len({part for part, _ in each.members}) if each.kind == "split" else None
        counts = len(answered), len(own), len(np.unique(answered)), parts
        rows.append((each.kind, item, *each[1:4], *counts, " ".join(each.notes) or None, number))
        members += [(number, part, log.items[item]) for part, item in each.members]
    listed = pl.DataFrame(members, _MEMBERS, orient="row")
    listed = listed.join(items.select("item", "answers", "mean_outcome"), on="item", maintain_order="left")
    return pl.DataFrame(rows, _COLUMNS, orient="row"), listed


def _given_labels(corrected: Corrected, item: int) -> Ints:
    return np.asarray(corrected.given.indices[slice(*corrected.given.indptr[item : item + 2])])


def _joined(corrected: Corrected, label: int) -> str:
    """The others that became this label."""
    return ", ".join(
        f"“{corrected.labels[each]}”" for each in np.flatnonzero(corrected.found.root == label) if each != label
    )


def _about_items(corrected: Corrected, flags: dict[str, str]) -> Iterator[_Finding]:
    draft, labels, root = corrected.found.draft, corrected.labels, corrected.found.root
    left = np.bincount(draft.origin[corrected.q.skill], minlength=len(labels))
    for item in np.flatnonzero((draft.edits.dropped >= 0) | (draft.edits.added >= 0)).tolist():
        dropped, added, own = draft.edits.dropped[item], draft.edits.added[item], _given_labels(corrected, item)
        kind, suggested, notes = "add" if dropped < 0 else "drop" if added < 0 else "move", None, []
        if dropped >= 0:
            own = own[root[own] == draft.origin[dropped]]
        skill = " + ".join(labels[label] for label in sorted(own))
        if dropped >= 0 and not left[draft.origin[dropped]]:
            notes.append(f"That leaves “{skill}” with no items.")
        if added >= 0:
            suggested, whole = corrected.names[added], draft.origin[added]
            if added in corrected.parts[whole][1:]:
                notes.append(f"“{suggested}” comes from the split of “{labels[whole]}”.")
            elif added not in corrected.parts[whole]:
                notes.append("No label stands for that skill yet.")
            elif joined := _joined(corrected, whole):
                notes.append(f"“{suggested}” here includes {joined}, merged into it.")
        if flag := flags.get(corrected.items[item]):
            notes.append(f"On this item {flag}, so check the item and its key first.")
        yield _Finding(kind, skill, suggested, float(corrected.found.evidence[item]), [(None, item)], notes)


def _splits(corrected: Corrected) -> Iterator[_Finding]:
    labels, names, q = corrected.labels, corrected.names, corrected.q
    item = q.entry_items()
    by_label: dict[int, list[float]] = {}
    for split in corrected.found.splits:
        by_label.setdefault(int(corrected.found.draft.origin[split.skill]), []).append(split.log_odds)
    for label, cuts in by_label.items():
        if len(parts := corrected.parts[label]) > 1:
            members = [(names[part], each) for part in parts for each in item[q.skill == part].tolist()]
            joined = _joined(corrected, label)
            notes = [f"It is first merged with {joined}: the line between its skills runs elsewhere."] if joined else []
            # A cut whose part has since emptied counts for nothing, and may have been the strongest.
            evidence = sum(sorted(cuts)[: len(parts) - 1])
            yield _Finding("split", labels[label], names[parts[1]], evidence, list(members), notes)


def _merges(corrected: Corrected) -> Iterator[_Finding]:
    labels, root, given = corrected.labels, corrected.found.root, corrected.given.tocoo()
    for label, head, odds in corrected.found.merges:
        members = [(labels[each], item) for each in (label, head) for item in given.row[given.col == each].tolist()]
        notes, together = [], np.flatnonzero(root == root[label])
        if len(together) > 2:
            notes.append(f"In all, {len(together):,} labels become “{labels[root[label]]}”.")
        if len(corrected.parts[root[label]]) > 1:
            notes.append(f"“{labels[root[label]]}” is then split along another line.")
        yield _Finding("merge", labels[label], labels[head], odds, list(members), notes)
