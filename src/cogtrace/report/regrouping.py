"""Which skills a refit split or merged, read from the items that it moved."""

import polars as pl

from cogtrace.report.rendering import shorten


def regroupings(changes: pl.DataFrame) -> list[str]:
    """Return a sentence for each split and merge in changes.csv.

    A new skill is split from the skill that gave it most of its earlier items, and a lapsed skill is merged into the
    one that took most of its items. A new skill that replaces one lapsed skill is neither.
    """
    moved = changes.filter(change="moved item").group_by("was", "skill").len()
    new, lapsed = set(changes.filter(change="new skill")["skill"]), set(changes.filter(change="lapsed skill")["was"])

    def most_of(column: str, names: set[str]) -> pl.DataFrame:
        own = moved.filter(2 * pl.col("len") > pl.sum("len").over(column), pl.col(column).is_in(list(names)))
        return own.sort("was", "skill")

    sentences = []
    for (was,), own in most_of("skill", new).group_by("was", maintain_order=True):
        parts = [*([] if was in lapsed else [was]), *own["skill"]]
        if len(parts) > 1:
            sentences.append(f"{_quoted([was])} was split into {_quoted(parts)}.")
    for (skill,), own in most_of("was", lapsed).group_by("skill", maintain_order=True):
        if len(own) > 1 or skill not in new:
            sentences.append(
                f"{_quoted(own['was'].to_list())} {'were' if len(own) > 1 else 'was'} merged into {_quoted([skill])}."
            )
    return sentences


def _quoted(names: list[str]) -> str:
    *others, last = (f"“{shorten(name)}”" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
