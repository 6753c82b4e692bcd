"""Names for groups of items, be they skills or topics."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from cogtrace.discovery.graphs import Features, row_shares, strongest
from cogtrace.fitting.hints import codes
from cogtrace.fitting.markup import plain_text
from cogtrace.model.answers import Answers
from cogtrace.model.arrays import Floats, Ints, owners, sums_by
from cogtrace.model.skillmap import one_hot
from cogtrace.results.phrases import MOST_PARTS, by_ids, by_phrases, by_shapes

_STAGES = ("early", "midway", "late")  # thirds of the course


class Clues(NamedTuple):
    """What names are made from. Each has a row an item; rows past those of the grouping are passed over."""

    items: pl.Series  # ids
    texts: pl.Series | None = None
    labels: Features | None = None  # items by labels
    label_names: pl.Series | None = None
    places: Floats | None = None  # from `course_places`


class Named(NamedTuple):
    """An earlier grouping."""

    items: pl.Series
    names: pl.Series
    group: Ints  # (items,)


def name_groups(
    group: Ints,
    groups: int,
    noun: str,
    clues: Clues,
    earlier: Named | None = None,
    kept: Mapping[int, str] | None = None,
) -> pl.Series:
    """Return a distinct name for each of the `groups`, given the group of each item.

    A name comes from the first of these that gives one: the `earlier` grouping, labels, a lone item's id, the text,
    what the ids share, or the `noun` with a number and the group's place in the course. A caller that knows which
    earlier names persist gives them as `kept`, by group. Of two groups that want one name, the larger has it.
    """
    members = one_hot(group, groups).matrix()
    names = {} if earlier is None else _persisting(members, clues.items[: len(group)], earlier)
    if kept is not None:
        names = dict(kept)
    # A name that has lapsed is not given to another group, which would then be taken for the old one.
    taken = {*names.values(), *(() if earlier is None else earlier.names)}
    wanted = {} if len(names) == groups else _wanted(group, members, clues, taken)
    order, stage = course_order(group, groups, clues.places)
    used = {int(found[1]) for name in taken if (found := re.fullmatch(rf"{noun} (\d+)( \(.*)?", name))}
    numbered = (f"{noun} {number:0{len(str(groups))}}" for number in count(1) if number not in used)
    for each in order:
        if each not in names and each not in wanted:
            wanted[each] = next(numbered) + stage[each]
    repeats: Counter[str] = Counter()
    for each in np.argsort(-members.sum(axis=0), kind="stable").tolist():
        while each not in names:
            # Read back as a label, a name with ~~ in it would be several skills.
            name = re.sub("~+", "~", wanted[each])
            repeats[name] += 1
            if repeats[name] > 1:
                name += f" ({repeats[name]})"
            if name not in taken:
                names[each] = name
                taken.add(name)
    return pl.Series(noun, [names[each] for each in range(groups)], pl.String)


def course_places(answers: Answers) -> Floats | None:
    """Return (items,): where in students' practice each item comes, from 0 to 1. One test attempt has no order."""
    if answers.occasion is not None:
        return None
    student = owners(answers.offsets)
    length = np.diff(answers.offsets)[student]
    step = np.arange(len(answers)) - answers.offsets[student] + 0.5
    # Weighted by length, since those who went through the whole course show its order best.
    total = sums_by(answers.item, length.astype(float), answers.items)
    return np.where(total > 0, sums_by(answers.item, step, answers.items) / total.clip(min=1), np.nan)


def _wanted(group: Ints, members: Features, clues: Clues, taken: set[str]) -> dict[int, str]:
    """Return the name that each group would have by itself. Each source here overrules those before it."""
    ids, sizes = clues.items[: len(group)].to_list(), members.sum(axis=0)
    main, partial = _by_labels(members, clues)
    if len(sizes) == 1:  # all items: nothing in their text or ids sets them apart
        return main
    names = by_ids(ids, members) | partial
    if clues.texts is not None:
        texts = [plain_text(text) for text in clues.texts[: len(group)]]
        names |= by_shapes(texts, members) | by_phrases(texts, members)
    names |= {each: name for name, each in zip(ids, group.tolist(), strict=True) if sizes[each] == 1}
    # On a piece of a label, its bare name would be taken for the whole label, or for another piece in an audit.
    pieces: Counter[str] = Counter()
    for each, label in _pieces_of_labels(members, clues, main):
        if label not in taken:
            pieces[label] += 1
            main[each] = f"{label}: {names[each]}" if each in names else f"{label} (group {pieces[label]})"
    return names | main


def _pieces_of_labels(members: Features, clues: Clues, names: dict[int, str]) -> Iterator[tuple[int, str]]:
    """Yield each group that is named after one label but has under two thirds of its items, with that label."""
    if clues.labels is None or clues.label_names is None:
        return
    labels = clues.labels[: members.shape[0]]
    held = sparse.csr_array(row_shares(labels.T @ members))
    number = {name: place for place, name in enumerate(clues.label_names)}
    for each, name in names.items():
        if name in number and held[number[name], each] < 2 / 3:
            yield each, name


def _by_labels(members: Features, clues: Clues) -> tuple[dict[int, str], dict[int, str]]:
    """Return the commonest labels: of the groups in which they cover most labelled items, and of the others."""
    main: dict[int, str] = {}
    partial: dict[int, str] = {}
    if clues.labels is None or clues.label_names is None:
        return main, partial
    shares, labels = row_shares(members.T @ clues.labels[: members.shape[0]]), clues.label_names.to_list()
    for each, top in enumerate(strongest(shares, MOST_PARTS)):
        top, own = top[top >= 0], shares[[each]]
        covered = np.cumsum(own.toarray()[0, top])
        name = " + ".join(labels[label] for label in top[: np.searchsorted(covered, 0.7) + 1])
        if len(top) and covered[-1] > 0.5:
            main[each] = name
        elif len(top) and members.shape[1] > 1:
            partial[each] = f"{name} + {own.nnz - len(top)} more"
    return main, partial


def course_order(group: Ints, groups: int, places: Floats | None) -> tuple[list[int], list[str]]:
    """Return the groups in the order of the course, and each one's stage; by size and blank if there is no order."""
    sizes = np.bincount(group, minlength=groups)
    if places is not None:
        placed = np.flatnonzero(~np.isnan(places[: len(group)]))
        # A group that nobody has practised yet is still to come.
        counts = np.bincount(group[placed], minlength=groups)
        place = np.where(counts > 0, sums_by(group[placed], places[placed], groups) / counts.clip(min=1), 0.99)
        third = (len(_STAGES) * place).astype(int)
        if third.min() == 0 and third[counts > 0].max() == len(_STAGES) - 1:
            return np.argsort(place, kind="stable").tolist(), [f" ({_STAGES[each]})" for each in third]
    return np.argsort(-sizes, kind="stable").tolist(), [""] * groups


def _persisting(members: Features, items: pl.Series, earlier: Named) -> dict[int, str]:
    """Return the earlier names that persist, by group.

    A group persists in the one that holds at least half of its items, if they are at least half of that one's.
    Only items that both groupings know are counted.
    """
    place = codes(items, earlier.items)
    old = one_hot(earlier.group, len(earlier.names)).matrix()[place[place >= 0]]
    shared = sparse.coo_array(members[np.flatnonzero(place >= 0)].T @ old)
    larger = np.maximum(shared.sum(axis=1)[shared.row], shared.sum(axis=0)[shared.col])
    names: dict[int, str] = {}
    used = set()
    for pair in np.flatnonzero(shared.data >= larger / 2):
        new, before = int(shared.row[pair]), int(shared.col[pair])
        if new not in names and before not in used:
            names[new] = earlier.names[before]
            used.add(before)
    return names
