"""Parameters carried from one map of the items to another."""

from typing import Any

import numpy as np
from scipy import sparse

from cogtrace.model.arrays import Floats, Ints, sums_by
from cogtrace.model.parameters import Parameters
from cogtrace.model.skillmap import SkillMap, from_entries


def remapped(old: Parameters, q: SkillMap, answers: Floats | None = None) -> Parameters:
    """Return parameters for `q` under which each item is as hard as before.

    A skill takes the mean of what its items had, weighted by their `answers` if given. An item that had this very
    skill brings its values, and any other brings the mean of its own skills'. An empty skill is a typical one.
    """
    item, before = q.entry_items(), old.q.matrix()
    stayed = np.isin(_entry_keys(q), _entry_keys(old.q))
    weight = np.ones(len(item)) if answers is None else answers[item] + 1e-6
    total = sums_by(q.skill, weight, q.skills)[:, None]

    def inherited(values: Floats, typical: Floats) -> Floats:
        brought = (before @ values)[item]
        brought[stayed] = values[q.skill[stayed]]
        sums = np.column_stack([sums_by(q.skill, weight * column, q.skills) for column in brought.T])
        return np.where(total > 0, sums / total.clip(min=1e-300), typical)

    level, deviation = inherited(old.level, old.typical_level), old.deviation
    if not old.classic:
        deviation = deviation + before @ old.level - q.matrix() @ level
    return old._replace(q=q, level=level, deviation=deviation, rates=inherited(old.rates, old.typical_rates))


def without_empty_skills(old: Parameters) -> Parameters:
    """Return the same model with only the skills that have items, in the same order."""
    used, skill = np.unique(old.q.skill, return_inverse=True)
    q = old.q._replace(skill=skill.astype(np.int32), skills=len(used))
    return old._replace(q=q, level=old.level[used], rates=old.rates[used])


def of_first_items(old: Parameters, items: int) -> Parameters:
    q, entries = old.q, old.q.offsets[items]
    q = q._replace(offsets=q.offsets[: items + 1], skill=q.skill[:entries], weight=q.weight[:entries])
    return old._replace(q=q, deviation=old.deviation[:items], discrimination=old.discrimination[:items])


def with_rows(q: SkillMap, rows: Any, combine: str | None) -> SkillMap:
    """Return the map in which each item with entries in `rows`, a sparse array of items by skills, has just those.

    A map in which no item has several skills yet takes this way to `combine` them.
    """
    rows, item = sparse.coo_array(rows), q.entry_items()
    kept, needs_all = ~np.isin(item, rows.row), (q.combine or combine) == "all"
    item, skill = np.append(item[kept], rows.row), np.append(q.skill[kept], rows.col)
    weight = np.ones(len(item)) if needs_all else np.append(q.weight[kept], rows.data)
    new = from_entries(item, skill, weight, max(q.skills, rows.shape[1]))
    return new._replace(conjunctive=needs_all and new.mixed)


def _entry_keys(q: SkillMap) -> Ints:
    return q.skill.astype(np.int64) * q.items + q.entry_items()
