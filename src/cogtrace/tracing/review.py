"""When an item falls due: the time at which its predicted recall drops under the retention that is wanted."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import logit

from cogtrace.model.arrays import Floats, Ints
from cogtrace.model.forgetting import DAY

RETENTION = 0.9
HORIZON = 3650 * DAY  # an item that lasts so long after its last answer never falls due
_UNIT = 0.25 * DAY  # the logit of recall is close to a straight line in log(1 + wait / _UNIT)
_CLOSE, _MOST_STEPS = 0.005, 20  # in that logit, or that log

# The recall of some of the items, each at its own time, as a share of the marks. It never rises with the time.
Recall: TypeAlias = Callable[[Ints, Floats], Floats]


def due_times(recall: Recall, met: Floats, retention: float) -> Floats:
    """Return each item's due time in seconds, or NaN for never, given the time at which it was last `met`.

    One that was under `retention` even then is due from then. The search is by false position, in the Illinois form.
    """

    def excess(items: Ints, waits: Floats) -> Floats:
        shares = recall(items, met[items] + _UNIT * np.expm1(waits))
        return logit(shares.clip(1e-9, 1 - 1e-9)) - logit(retention)

    found, items = np.zeros(len(met)), np.arange(len(met))
    at_old = excess(items, found)
    items, at_old = items[at_old >= 0], at_old[at_old >= 0]
    old, new = np.zeros(len(items)), np.full(len(items), np.log1p(HORIZON / _UNIT))
    at_new, found[items] = excess(items, new), np.nan
    unsettled = at_new < 0
    for _ in range(_MOST_STEPS):
        if not unsettled.any():
            break
        items, old, new = items[unsettled], old[unsettled], new[unsettled]
        at_old, at_new = at_old[unsettled], at_new[unsettled]
        found[items] = between = new - at_new * (new - old) / (at_new - at_old)
        at_between = excess(items, between)
        crossed = (at_between < 0) != (at_new < 0)
        old, at_old = np.where(crossed, new, old), np.where(crossed, at_new, at_old / 2)
        new, at_new = between, at_between
        unsettled = (np.abs(at_new) > _CLOSE) & (np.abs(new - old) > _CLOSE)
    return met + _UNIT * np.expm1(found)
