"""Items that were added to the course after the fit."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cogtrace import CognitiveTracer, CogtraceWarning, InputError, LiveTracer
from cogtrace.estimator import fitted_of
from cogtrace.model.remapping import remapped
from cogtrace.model.skillmap import one_hot

SKILL = "true skill 2"
NEW = [f"new {number}" for number in range(8)]


def test_eight_right_answers_raise_mastery_as_those_on_old_items_do(model, course):
    rng = np.random.default_rng(0)
    for (skill,), own in course.skills.group_by("skill"):
        tracer = LiveTracer(model)
        for student in range(20):
            for item in rng.choice(own["item"], 8, replace=False).tolist():
                tracer.record(student, item, 1)
        for item in NEW:
            tracer.record("told", item, 1, skill=skill)
            tracer.record("not told", f"other {item}", 1)
        old = [tracer.mastery(student)[skill] for student in range(20)]
        assert tracer.mastery("told")[skill] == pytest.approx(np.median(old), abs=0.02)
        assert (tracer.status("told")[skill], tracer.status("not told")[skill]) == ("mastered", "too few answers")


def test_a_placed_item_is_known_for_every_student_and_can_be_moved(model):
    tracer = LiveTracer(model)
    for skill in ("true skill 1", SKILL):
        tracer.record("first", "new", 1, skill=skill)
        advice = tracer.recommend("second", count=99)
        assert [each.skill for each in advice.items if each.item == "new"] == [skill]
    assert tracer.recommend("second", items=["new"]).unknown_items == []


def test_the_models_own_map_stands(model, course):
    tracer, item = LiveTracer(model), course.skills.filter(skill=SKILL)["item"][0]
    tracer.record("told", item, 1, skill="true skill 1")
    tracer.record("not told", item, 1)
    assert tracer.mastery("told") == tracer.mastery("not told")
    assert tracer.recommend("told", items=[item]).items[0].skill == SKILL


def test_a_skill_that_the_model_lacks_is_said_once_and_a_bad_one_is_refused(model):
    tracer = LiveTracer(model)
    with pytest.warns(CogtraceWarning, match="no skill 'true skil 2'") as said:
        [tracer.record("first", item, 1, skill="true skil 2") for item in NEW]
    assert (len(said), tracer.recommend("first", items=NEW).unknown_items) == (1, NEW)
    with pytest.raises(InputError, match="The skill must be text"):
        tracer.record("first", "new", 1, skill=" ")
    with pytest.raises(InputError, match="outcome"):
        tracer.record("first", "new", 7, skill=SKILL)
    assert tracer.recommend("first", items=["new"]).unknown_items == ["new"]


@pytest.mark.parametrize("one_skill", [False, True])
def test_mastered_is_never_said_while_an_allowed_item_is_unknown(model, course, one_skill):
    tracer = LiveTracer(CognitiveTracer(skills=1, classic=True, threads=1).fit(course.log) if one_skill else model)
    items = course.skills.filter(skill=SKILL)["item"].to_list()
    for item in items:
        tracer.record("first", item, 1)
    assert tracer.recommend("first", items=items).mastered
    advice = tracer.recommend("first", count=9, items=[*items, "new"])
    assert (advice.mastered, advice.unknown_items, [each.item for each in advice.items]) == (False, ["new"], ["new"])
    tracer.record("first", "new", 1, skill=next(iter(tracer.mastery("first"))) if one_skill else SKILL)
    assert tracer.recommend("first", items=[*items, "new"]).mastered


def test_other_maps_of_a_blend_place_it_too_and_a_label_stands_for_its_skill(model):
    fitted = fitted_of(model)
    renumbered = remapped(fitted.reported, one_hot((fitted.reported.q.main_skills() + 1) % 3))
    predictor = fitted.predictor._replace(maps=(fitted.reported, renumbered), weights=np.array([[0.0, 1.0, 0.0]]))
    blend = CognitiveTracer()._adopt(replace(fitted, predictor=predictor, skills=pl.Series(["a", "b", "c"])))
    tracers = (
        LiveTracer(blend),
        LiveTracer(CognitiveTracer()._adopt(replace(fitted, predictor=fitted.predictor.alone()))),
    )
    for tracer in tracers:
        for item in NEW:
            tracer.record("first", item, 1, skill=SKILL)
    assert tracers[0].status("first")["b"] == "mastered"
    for item in fitted.items[:6]:
        assert tracers[0].predict("first", item) == pytest.approx(tracers[1].predict("first", item), abs=0.03)
