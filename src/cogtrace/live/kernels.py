"""The filter's steps for one student under all the maps of a predictor, in one call."""

from typing import Any, NamedTuple, TypeAlias

from numba.typed import List

from cogtrace.model.arrays import Floats, Ints
from cogtrace.model.compiling import kernel, step
from cogtrace.model.filtering import State, begin, expected_outcome, observe, recall_skills, remember_skills
from cogtrace.model.history import Links, clock_at, echo_of, recall, share_of
from cogtrace.model.roll import Roll
from cogtrace.model.steps import Answer, shift_of
from cogtrace.tracing.mastery import Assessor, Learner, has_full_marks, take_note, write_standing


class Follower(NamedTuple):
    """One map, and what all share."""

    assessor: Assessor  # with this map's tables; its gauge is the first map's
    links: Links


# A typed list of Follower. A call passes it as one pointer, where a tuple would be inspected field by field.
Followers: TypeAlias = Any
Handle: TypeAlias = Any  # a typed list of one Learner, for the same reason


# Lists are built in kernels because their methods, called from Python, would compile anew in every process.
@kernel
def no_followers(example: Follower) -> Followers:
    followers = List([example])
    followers.clear()
    return followers


@kernel
def enlist(followers: Followers, follower: Follower, newcomer: State) -> None:
    begin(follower.assessor.tables, newcomer, len(followers))
    followers.append(follower)


@kernel
def handle_of(learner: Learner) -> Handle:
    return List([learner])


@step
def _resume(roll: Roll) -> None:
    for row in range(roll.used[0]):
        roll.row[roll.key[row]] = row


@step
def _switch_to(learner: Learner, switched: bool) -> None:
    """Students share each `roll.row`, which has every key. After another student, point it at this one's rows."""
    if switched:
        _resume(learner.state.chains.roll)
        _resume(learner.past.roll)


@kernel
def take_in(
    followers: Followers, handle: Handle, switched: bool, item: int, like: int, outcome: float, time: float
) -> None:
    """The item is remembered as itself, and is otherwise `like` that one of the tables."""
    first, learner = followers[0].assessor, handle[0]
    _switch_to(learner, switched)
    full = has_full_marks(first.gauge, outcome)
    recall(first.norms, learner.past, item, time, first.terms, 0)
    clock, share = clock_at(first.norms, learner.past, time), share_of(outcome, first.norms.gaussian)
    for number in range(len(followers) - 1, -1, -1):  # the first comes last, since it adds the answer to the past
        tables = followers[number].assessor.tables
        recall_skills(tables, learner.state, like, clock, first.terms)
        answer = Answer(like, outcome, shift_of(tables, like, first.terms, 0), True)
        if number:
            observe(tables, learner.state, number, answer, first.slots)
        else:
            take_note(first, learner, answer, item, time, full, full)
        remember_skills(tables, learner.state, like, clock, share)


@kernel
def expect(
    followers: Followers, handle: Handle, switched: bool, items: Ints, like: Ints, time: float, means: Floats
) -> None:
    """Fill `means` (followers + 1, items) with expected outcomes, and then the echoes."""
    learner = handle[0]
    _switch_to(learner, switched)
    for number, ((tables, _, norms, terms, _), links) in enumerate(followers):
        for each, item in enumerate(items):
            recall(norms, learner.past, item, time, terms, 0)
            recall_skills(tables, learner.state, like[each], clock_at(norms, learner.past, time), terms)
            shift = shift_of(tables, like[each], terms, 0)
            means[number, each] = expected_outcome(tables, learner.state, number, like[each], shift)
            if not number:
                means[-1, each] = echo_of(norms, links, learner.past, item)


@kernel
def assess(followers: Followers, handle: Handle, switched: bool, standings: Floats) -> None:
    first, learner = followers[0].assessor, handle[0]
    _switch_to(learner, switched)
    for skill in range(len(standings)):
        write_standing(first, learner, skill, standings, skill)
