"""The filter's steps for one student under all the maps of a predictor, in one call."""

from typing import Any, NamedTuple, TypeAlias

from numba.typed import List

from cogtrace.model.arrays import Floats, Ints
from cogtrace.model.compiling import kernel, step
from cogtrace.model.filtering import begin, expected_outcome, observe, recall_skills, remember_skills
from cogtrace.model.history import Links, Norms, Past, clock_at, echo_of, recall, remember, share_of, surprise_of
from cogtrace.model.roll import Roll
from cogtrace.model.steps import Answer, shift_of
from cogtrace.tracing.levels import begin_levels
from cogtrace.tracing.mastery import Assessor, Learner, has_full_marks, take_note, write_standing


class Follower(NamedTuple):
    """One map, and what all share."""

    assessor: Assessor  # with this map's tables; its gauge is the first map's
    links: Links
    norms: Norms
    terms: Floats  # room for those of one answer


class Record(NamedTuple):
    """All the arrays that are kept of one student."""

    learner: Learner
    past: Past


# A typed list of Follower. A call passes it as one pointer, where a tuple would be inspected field by field.
Followers: TypeAlias = Any
Handle: TypeAlias = Any  # a typed list of one Record, for the same reason


# Lists are built in kernels because their methods, called from Python, would compile anew in every process.
@kernel
def no_followers(example: Follower) -> Followers:
    followers = List([example])
    followers.clear()
    return followers


@kernel
def enlist(followers: Followers, follower: Follower, newcomer: Learner) -> None:
    begin(follower.assessor.tables, newcomer.state, len(followers))
    begin_levels(follower.assessor.gauge.model, newcomer.levels)
    followers.append(follower)


@kernel
def handle_of(record: Record) -> Handle:
    return List([record])


@step
def _resume(roll: Roll) -> None:
    for row in range(roll.used[0]):
        roll.row[roll.key[row]] = row


@step
def _switch_to(record: Record, switched: bool) -> None:
    """Students share each `roll.row`, which has every key. After another student, point it at this one's rows."""
    if switched:
        _resume(record.learner.state.chains.roll)
        _resume(record.learner.levels.roll)
        _resume(record.past.roll)


@kernel
def take_in(
    followers: Followers, handle: Handle, switched: bool, item: int, like: int, outcome: float, time: float
) -> None:
    """The item is remembered as itself, and is otherwise `like` that one of the tables."""
    (first, _, norms, terms), (learner, past) = followers[0], handle[0]
    _switch_to(handle[0], switched)
    recall(norms, past, item, time, terms, 0)
    clock, share = clock_at(norms, past, time), share_of(outcome, norms.gaussian)
    for number in range(len(followers)):
        tables = followers[number].assessor.tables
        recall_skills(tables, learner.state, like, clock, terms)
        answer = Answer(like, outcome, shift_of(tables, like, terms, 0), True)
        if number:
            observe(tables, learner.state, number, answer, first.slots)
        else:
            take_note(first, learner, answer, has_full_marks(first.gauge, outcome))
        remember_skills(tables, learner.state, like, clock, share)
    remember(norms, past, item, outcome, time, surprise_of(norms, item, outcome), 1)


@kernel
def expect(
    followers: Followers, handle: Handle, switched: bool, items: Ints, like: Ints, time: float, means: Floats
) -> None:
    """Fill `means` (followers + 1, items) with expected outcomes, and then the echoes."""
    learner, past = handle[0]
    _switch_to(handle[0], switched)
    for number, ((tables, _, _), links, norms, terms) in enumerate(followers):
        for each, item in enumerate(items):
            recall(norms, past, item, time, terms, 0)
            recall_skills(tables, learner.state, like[each], clock_at(norms, past, time), terms)
            shift = shift_of(tables, like[each], terms, 0)
            means[number, each] = expected_outcome(tables, learner.state, number, like[each], shift)
            if not number:
                means[-1, each] = echo_of(norms, links, past, item)


@kernel
def assess(followers: Followers, handle: Handle, switched: bool, standings: Floats) -> None:
    first, learner = followers[0].assessor, handle[0].learner
    _switch_to(handle[0], switched)
    for skill in range(len(standings)):
        write_standing(first, learner, skill, standings, skill)
