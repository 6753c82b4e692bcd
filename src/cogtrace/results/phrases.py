"""What the items of a group have in common, and the others lack: phrases of their text, or parts of their ids.

Each function takes texts without markup, or ids, and `members`, items by groups. It returns names by group, for those
groups that have one.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cogtrace.discovery.graphs import Features, strongest
from cogtrace.fitting.text import clauses, common_words, is_unspaced, phrases, shape, stop_words
from cogtrace.model.arrays import Flags, Floats, Ints

MOST_PARTS = 3  # labels or phrases in one name
_CANDIDATES = 40  # terms that are weighed for each name
_FORMULA = re.compile(r"\w[(\[]|[={}*→\u2200-\u22ff]")
_ARGUMENTS = re.compile(r"\b\w+\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_ID_TOKEN = re.compile(r"[^\W\d_]+|\d+(?:[.,/]\d+)*")
_WORD_IN_ID = re.compile(r"[^\W\d_]{2}")
_ID_FIELD_END = re.compile(r"\s[/|-]\s|[;:|]")


class _Terms(NamedTuple):
    names: list[str]
    weights: Features  # items by terms, each from 0 to 1


def by_phrases(texts: Sequence[str], members: Features) -> dict[int, str]:
    """Return up to three phrases, each ranked by p log(p / q), its shares of the items inside and outside."""
    terms = _phrase_terms(texts)
    inside, outside = _shares(terms.weights, members)
    worth = np.array([_worth(name) for name in terms.names], float)
    score = inside.copy()
    score.data = inside.data * np.log(inside.data / outside / 2) * worth[inside.indices]
    names = {}
    for group, top, present in _candidates(score, terms, members):
        own = slice(*score.indptr[group : group + 2])
        best_first = np.sort(score.data[own])[::-1][: len(top)]
        names[group] = ", ".join(_varied([terms.names[term] for term in top], best_first, present))
    return names


def _worth(phrase: str) -> float:
    """Return how much a phrase tells a reader: more for each word, but little for an everyday one."""
    return math.sqrt(sum(0.2 if word.lower() in common_words() else 1.0 for word in _words(phrase)))


def _candidates(score: Features, terms: _Terms, members: Features) -> Iterator[tuple[int, Ints, Flags]]:
    """Yield each group of several items, its best terms in order, and which of its items have which of them."""
    by_group = sparse.csr_array(members.T)
    for group, top in enumerate(strongest(score, _CANDIDATES)):
        items = by_group.indices[slice(*by_group.indptr[group : group + 2])]
        if top[0] >= 0 and len(items) > 1:
            yield group, top[top >= 0], terms.weights[items][:, top[top >= 0]].toarray() > 0


def _varied(candidates: list[str], score: Floats, present: Flags) -> list[str]:
    """Return the best phrases that share no word. One counts for less if it only describes the same items again."""
    covered = np.zeros(len(present), bool)
    stems = [{_singular(word)[:6] for word in _words(phrase)} for phrase in candidates]
    floor, chosen = score.max() / 10, list[str]()
    while len(chosen) < MOST_PARTS:
        worth = score * (1 - present[covered].sum(axis=0) / present.sum(axis=0) * 2 / 3)
        best = int(worth.argmax())
        if worth[best] < floor:
            break
        chosen.append(candidates[best])
        covered |= present[:, best]
        score = np.where([stems[best].isdisjoint(other) for other in stems], score, 0)
    return chosen


def _words(phrase: str) -> list[str]:
    return list(phrase) if is_unspaced(phrase) else phrase.split()


def _phrase_terms(texts: Sequence[str]) -> _Terms:
    """Return the runs of up to three words in each text, each with the weight of its weightiest clause."""
    parts = [clauses(text) for text in texts]
    repeats = Counter(clause for own in parts for clause in set(own))
    stops = stop_words(list(repeats))
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    terms_of = {clause: list(phrases(_ARGUMENTS.sub(",", clause), stops)) for clause in repeats}
    for clause, terms in terms_of.items():
        for term in terms:
            # A capital that opens a sentence says nothing of how the word is written.
            spellings[_singular(term)][term[0].lower() + term[1:] if _opens(term, clause) else term] += 1
    weight, rows = {clause: _weight(clause, items) for clause, items in repeats.items()}, []
    for own in parts:
        lightest_first = sorted(own, key=weight.__getitem__)
        rows.append({_singular(term): weight[clause] for clause in lightest_first for term in terms_of[clause]})
    found = _terms_of(rows)
    return found._replace(names=[spellings[name].most_common(1)[0][0] for name in found.names])


def _weight(clause: str, items: int) -> float:
    """Return how much a clause says of the subject, if that many items have it.

    What is asked says most. Any other clause that items repeat is a shared scenario or a stock choice, and the words
    in a formula are mostly the names of an example's variables.
    """
    if clause.endswith(("?", "？")):  # noqa: RUF001
        return 1.0
    return (0.25 if _FORMULA.search(clause) else 1.0) / items


def _singular(term: str) -> str:
    """Return what the spellings of a term share: it is crude, but a name shows the commonest spelling and not this."""
    return term.lower().removesuffix("s")


def _opens(term: str, clause: str) -> bool:
    return clause.startswith(term) and term[1:2].islower()


def by_shapes(texts: Sequence[str], members: Features) -> dict[int, str]:
    """Return the templates, such as "#+#", of sums and other texts without words."""
    shapes = (shape(text) for text in texts)
    return _covering(_terms_of({each: 1.0} if "#" in each else {} for each in shapes), members)


def by_ids(ids: Sequence[str], members: Features) -> dict[int, str]:
    """Return the start, or the field, that most of a group's ids share, such as "Unit 3" of "Unit 3 / step 2".

    Ids that are the questions themselves are named as any text is.
    """
    if not any(map(_WORD_IN_ID.search, ids)):
        return {}
    stops = stop_words(ids)
    shared = _covering(_terms_of(dict.fromkeys(_id_parts(each, stops), 1.0) for each in ids), members)
    sentences = sum(_is_sentence(each, stops) for each in ids)
    return by_phrases(ids, members) | shared if 2 * sentences > len(ids) else shared


def _is_sentence(text: str, stops: frozenset[str]) -> bool:
    return any(len(word) > 1 and word in stops for word in text.lower().split())


def _id_parts(name: str, stops: frozenset[str]) -> Iterator[str]:
    """Yield the starts of each field. One needs a word of two letters, since "q1" and "12" tell a reader nothing."""
    fields = [field.strip() for field in _ID_FIELD_END.split(name)]
    for field in fields:
        tokens = list(_ID_TOKEN.finditer(field))
        words = [place for place, token in enumerate(tokens) if token[0].isalpha() and len(token[0]) > 1]
        if not words:
            continue
        if _is_sentence(field, stops):
            starts = [field] if len(fields) > 1 else []
        else:
            starts = [field[tokens[0].start() : token.end()] for token in tokens[words[0] :]]
        yield from (start for start in starts if start != name and start.count("(") == start.count(")"))


def _covering(terms: _Terms, members: Features) -> dict[int, str]:
    """Return a few terms that together cover most of a group, each of which lies mostly within it."""
    counts, sizes = sparse.csr_array(members.T @ terms.weights), members.sum(axis=0)
    within = counts.data / terms.weights.sum(axis=0)[counts.indices]
    # Of terms that the same items have, the longest says most.
    length = np.array([len(name) for name in terms.names], float)[counts.indices]
    telling = (within > 0.5) & (counts.data > 1) & (counts.data / within <= 0.9 * members.shape[0])
    counts.data = np.where(telling, counts.data * within + length * 1e-6, 0)
    names = {}
    for group, top, present in _candidates(counts, terms, members):
        covered, chosen = np.zeros(len(present), bool), list[str]()
        for term, has in zip(top, present.T, strict=True):
            if len(chosen) < MOST_PARTS and covered.mean() < 0.7 and not (has & covered).any():
                chosen.append(terms.names[term])
                covered |= has
        if covered.sum() > sizes[group] / 2:
            names[group] = " + ".join(sorted(chosen))
    return names


def _terms_of(rows: Iterable[Mapping[str, float]]) -> _Terms:
    numbers: dict[str, int] = {}
    term, weight, offsets = list[int](), list[float](), [0]
    for row in rows:
        term += [numbers.setdefault(name, len(numbers)) for name in row]
        weight += row.values()
        offsets.append(len(term))
    return _Terms(list(numbers), sparse.csr_array((weight, term, offsets), shape=(len(offsets) - 1, len(numbers))))


def _shares(weights: Features, members: Features) -> tuple[Features, Floats]:
    """Return groups by terms, the term's share of the group; and for each entry, its share of the other items."""
    inside, sizes = sparse.csr_array(members.T @ weights), members.sum(axis=0)
    group: Ints = np.repeat(np.arange(len(sizes)), np.diff(inside.indptr))
    # Half an item more keeps a term that is nowhere else finite.
    outside = (weights.sum(axis=0)[inside.indices] - inside.data + 0.5) / (sizes.sum() - sizes[group] + 1)
    inside.data = inside.data / sizes[group]
    return inside, outside
