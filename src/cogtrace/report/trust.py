"""How far the topics, the skills and a quiz's scores can be trusted, in plain words."""

import math

from cogtrace.report.analysis import DOUBTFUL, SURE, Analysis
from cogtrace.report.quiz import Quiz
from cogtrace.report.rendering import count

_RELIABILITIES = ((0.8, "high"), (0.7, "fair"), (0.5, "low"), (0.0, "very low"))
_SMALL_CLASS = 50  # students
_COMBINED = {
    "all": "It needs all of them, and each answer to it counts toward each of them.",
    "mixture": "It draws on one of them at a time, by their weights. It counts toward mastery of each, but toward "
    "one learning curve: that of its heaviest skill.",
}


def in_doubt(analysis: Analysis) -> bool:
    """Whether a search gave the skills, and they may not be real."""
    summary = analysis.fitted.summary
    doubtful = (
        summary["verdict"]["strength"] in ("weak", "none") or (summary["verdict"].get("repeatability") or 1) < 0.5
    )
    return doubtful and summary["skills"] > 1 and not analysis.keeps_labels


def verdicts(analysis: Analysis) -> dict[str, str]:
    """Return what the first screen says of trust, by what it is about."""
    summary, students, said = analysis.fitted.summary, len(analysis.log.students), {}
    if analysis.quiz is not None:
        said["Scores"] = reliability(analysis.quiz)
    if 1 < students < _SMALL_CLASS:
        points = 100 / math.sqrt(students)  # two standard errors of a share of a half
        said["Percentages"] = f"Another {students} students might differ by up to {points:.0f} points on an item."
    if len(analysis.topics) > 1 and summary.get("topic_verdict") and not analysis.topics_are_skills:
        said["Topics"] = summary["topic_verdict"]["text"]
    return said | {"Skills": summary["verdict"]["text"]}


def reliability(quiz: Quiz) -> str:
    """Return how far a student's score on the quiz can be trusted."""
    if quiz.reliability is None or quiz.error is None:
        return "Their reliability is unknown: too few students answered every question, or all scored alike."
    word = next(word for least, word in _RELIABILITIES if round(quiz.reliability, 2) >= least)
    text = (
        f"Their reliability is {word} (Cronbach's alpha {quiz.reliability:.2f}). On a similar quiz, a student's score "
        f"could well differ by {100 * math.sqrt(2) * quiz.error:.0f} percentage points."
    )
    return text if "low" not in word else f"{text} Use them to see who needs help, and not to rank students."


def questions(analysis: Analysis) -> dict[str, str]:
    """Return those that apply to this fit, with their answers."""
    summary = analysis.fitted.summary
    held_out, kept, answers = summary["held_out"], analysis.keeps_labels, {}
    if summary.get("topic_verdict"):
        answers["What do the topics rest on?"] = summary["topic_verdict"]["text"]
    answers["Are there really separate skills, and what do they rest on?"] = summary["verdict"]["text"]
    if kept:
        answers["Is each item in the right skill?"] = "Your labels were kept as given. “cogtrace audit” checks them."
    elif analysis.is_labels:
        answers["Is each item in the right skill?"] = (
            "No item left its label, but that may be for want of evidence: an item stays unless its answers speak "
            "against it, and its confidence stays high. The audit says how many items could be checked."
        )
    elif analysis.groups_items:
        answers["Is each item in the right skill?"] = _placing(analysis)
    if held_out and "labels" in held_out and not kept and not analysis.is_labels:
        gain = held_out["labels"]["rmse"] - held_out["map"]["rmse"]
        how = "just as well as" if abs(gain) < 0.0005 else "better than" if gain > 0 else "worse than"
        answers["Is it better than your labels?"] = f"It predicted new students {how} they did."
    if mixed := summary["mixed_items"]:
        how = _COMBINED["all" if analysis.fitted.reported.q.conjunctive else "mixture"]
        answers["What of an item with several skills?"] = f"{how} That applies to {count(mixed, 'item')}."
    if summary.get("times_used") and "forgetting" in summary:
        answers["Is anything forgotten?"] = summary["forgetting"]["text"]
    if analysis.dina:
        answers["Why can a chance stay near a half after many wrong answers?"] = (
            "A student who lacks one of an item's skills fails it anyway, so it says little of their other skills."
        )
    return answers


def _placing(analysis: Analysis) -> str:
    confidence = analysis.items["confidence"]
    text = (
        f"When the map was made again, {(confidence >= SURE).sum():,} of {len(confidence):,} items stayed with their "
        f"skill {SURE:.0%} of the time or more, and {(confidence < DOUBTFUL).sum():,} under {DOUBTFUL:.0%} of the time."
    )
    return f"{text} That takes the skills as given, and they are themselves in doubt." if in_doubt(analysis) else text
