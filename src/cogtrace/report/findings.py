"""What an author needs to judge a finding of the audit: its items, curves before and after, and who gets them right."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from cogtrace.estimator import fitted_of
from cogtrace.evaluation.audit import Audit
from cogtrace.fitting.hints import codes
from cogtrace.logs import Log
from cogtrace.model.arrays import Floats, owners, sums_by
from cogtrace.model.outcomes import Scale
from cogtrace.report.curves import FEWEST_STUDENTS, Curve, learning_curves
from cogtrace.report.practice import practice_of, share_of, trail_under
from cogtrace.results.tables import labels_table


class Labelling:
    """A map as rows of item and skill, with each skill's observed curve. An item counts toward each of its skills."""

    def __init__(self, members: pl.DataFrame, log: Log, scale: Scale) -> None:
        self.members = members.select("item", "skill").sort("skill", "item")
        names = self.members["skill"].unique(maintain_order=True)
        practice = practice_of(trail_under(self.members, names, log, scale), log)
        self.curves = dict(zip(names, learning_curves(practice, len(names)), strict=True))
        self.answers = dict(zip(names, np.bincount(practice.skill, minlength=len(names)).tolist(), strict=True))

    def skills_of(self, items: pl.Series) -> list[str]:
        return self.members.filter(pl.col("item").is_in(items.implode()))["skill"].unique(maintain_order=True).to_list()

    def curves_of(self, names: list[str]) -> dict[str, Curve]:
        return {name: self.curves[name] for name in names if name in self.curves}


class Halves(NamedTuple):
    """An item's mean score among the students who did better, and worse, on a skill's other items.

    Both allow for the students' general level, without which the label with the most items would always seem to fit.
    """

    skill: str
    students: int
    stronger: float
    weaker: float

    @property
    def gap(self) -> int:
        """In percentage points, between the two as they are shown."""
        return round(100 * self.stronger) - round(100 * self.weaker)


def is_named(label: str, finding: dict[str, Any]) -> bool:
    """Return whether the label is in the finding's `skill`, which joins several with plus signs."""
    return f" + {label} + " in f" + {finding['skill']} + "


class Case(NamedTuple):
    before: dict[str, Curve]  # under the labels as given
    after: dict[str, Curve]  # with every finding applied
    halves: list[Halves]  # for a finding about one item

    def bears_out(self, finding: dict[str, Any]) -> bool:
        """Whether the halves point the way that the finding does."""
        new = [each.gap for each in self.halves if each.skill not in self.before or each.skill == finding["suggested"]]
        lost = [each.gap for each in self.halves if is_named(each.skill, finding)]
        if finding["kind"] == "drop":
            return min(lost, default=0) <= min(each.gap for each in self.halves)
        return max(new, default=0) > (max(lost, default=0) if finding["kind"] == "move" else 0)


class Cases:
    def __init__(self, audit: Audit, log: Log) -> None:
        fitted = fitted_of(audit.model)
        labels = labels_table(fitted)
        assert labels is not None
        self._log, self._score = log, share_of(fitted.scale, fitted.scale.observed(log.outcome))
        self._items = audit.finding_items
        self.given, self.corrected = (Labelling(each, log, fitted.scale) for each in (labels, audit.skills))

    def labels_of(self, finding: dict[str, Any]) -> list[str]:
        """The given labels that a row of findings.csv is about."""
        labels = list(self.given.curves_of(self._names(finding, self.given)))
        if finding["item"] is None:
            return labels
        return [label for label in labels if label == finding["suggested"] or is_named(label, finding)]

    def case(self, finding: dict[str, Any]) -> Case:
        before, after = (each.curves_of(self._names(finding, each)) for each in (self.given, self.corrected))
        halves = [] if finding["item"] is None else [self._halves(finding["item"], name) for name in before | after]
        return Case(before, after, [each for each in halves if each is not None])

    def _names(self, finding: dict[str, Any], labelling: Labelling) -> list[str]:
        if finding["kind"] == "place":
            return []
        items = self._items.filter(finding=finding["finding"])
        others = items["part"].drop_nulls().to_list() if finding["item"] is None else labelling.skills_of(items["item"])
        return list(dict.fromkeys([finding["skill"], finding["suggested"], *others]))

    @cached_property
    def _sums(self) -> list[Any]:
        """Students by items: the answers, their scores, and their scores less the item's mean."""
        log, score = self._log, self._score
        residual = score - (sums_by(log.item, score) / np.bincount(log.item))[log.item]
        cells = owners(log.offsets), log.item
        return [sparse.csc_array((values, cells)) for values in (np.ones(len(log)), score, residual)]

    def _halves(self, item: str, skill: str) -> Halves | None:
        labelling = self.corrected if skill in self.corrected.curves else self.given
        others = codes(labelling.members.filter(pl.col("item") != item, skill=skill)["item"], self._log.items)
        own, others = [self._log.items.index_of(item)], others[others >= 0]
        answers, scores, residuals = self._sums
        tries, on_skill = answers[:, own].sum(axis=1), answers[:, others].sum(axis=1)
        both = (tries > 0) & (on_skill > 0)
        if both.sum() < 2 * FEWEST_STUDENTS:
            return None
        elsewhere = (residuals.sum(axis=1) - residuals[:, own].sum(axis=1))[both] / (answers.sum(axis=1) - tries)[both]
        general = np.vander(elsewhere, 3)

        def beyond_general(values: Floats) -> Floats:
            return values - general @ np.linalg.lstsq(general, values)[0]

        score = scores[:, own].sum(axis=1)[both] / tries[both]
        standing = beyond_general(residuals[:, others].sum(axis=1)[both] / on_skill[both]).round(9)
        stronger, adjusted = standing > np.median(standing), score.mean() + beyond_general(score)
        if stronger.sum() < FEWEST_STUDENTS:
            return None
        means = np.clip([adjusted[stronger].mean(), adjusted[~stronger].mean()], 0, 1)
        return Halves(skill, int(both.sum()), *means.tolist())
