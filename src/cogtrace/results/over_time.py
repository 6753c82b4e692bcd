"""The last stage of a fit: what its log shows of forgetting, and the check on later answers."""

from dataclasses import replace
from typing import Any

from cogtrace.fitting.forgetting import FADES, with_forgetting_tested
from cogtrace.fitting.later import check_on_later_answers
from cogtrace.fitting.pipeline import Found


def over_time(found: Found) -> tuple[Found, dict[str, Any]]:
    """The fit, in which nothing fades unless the log shows it, and the summary's `forgetting` and `later_answers`."""
    spec, answers = found.job.spec, found.job.answers
    earlier = found.refit.summary.get("forgetting") if found.refit else None
    predictor, forgetting = with_forgetting_tested(spec, found.predictor, answers, earlier)
    later = None
    if found.held_out is None and not (found.refit or found.options.dina):
        spec = replace(spec, fades=forgetting["status"] == FADES)
        later = check_on_later_answers(spec, predictor.reported.q, answers, found.scale)
    return found._replace(predictor=predictor), {"forgetting": forgetting, "later_answers": later}
