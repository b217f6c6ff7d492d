import numpy as np
import pytest

import lope
from lope.config.resolution import resolve

ONBOARD = ("up", "spin", "angle", "rate", "clock", "action")


def student_of(registry, robot, task, settings=None):
    world = {"robot": robot, "task": task}
    teacher = resolve(registry, [world, {"steps": 400_000}])
    taught = {"init": "teacher", "transfer.teacher": True} | (settings or {})
    return resolve(registry, [world, taught], [teacher])


def test_a_student_is_blind_and_its_critic_sees_what_the_teacher_saw(registry):
    student = student_of(registry, "ant", "rough")
    assert (student.observe.policy, student.observe.history) == (ONBOARD, 3)
    assert "foot_scan" in student.observe.critic
    assert (student.steps, student.transfer.distil_steps) == (100_000, 100_000)


def test_a_student_with_a_memory_needs_no_history(registry):
    student = student_of(registry, "walker", "walk", {"policy.memory": "gru"})
    assert student.observe.history == 1 and "velocity" in student.observe.critic


def test_a_student_walks_without_the_teachers_senses(root):
    teacher = root / "tests/files/walker-walk"
    settings = {"transfer.teacher": True, "transfer.distil_steps": 8000, "threads": 1}
    student = lope.train("walker", "walk", init=teacher, steps=1, settings=settings)
    policy, observation = lope.load(student), lope.make_env(student).reset(seed=0)[0]
    names = policy.spaces.layout.observation_names[: policy.spaces.policy_size]
    assert not [name for name in names if "velocity" in name or "height/" in name]
    np.testing.assert_array_equal(policy.act(observation), policy.act(observation[: len(names)]))
    assert student.metrics[0]["eval_return"] > 0.85 * lope.evaluate(teacher)["return_mean"]


def test_a_pipeline_stage_names_its_teacher(tiny):
    stages = {"seeing": {"task": "walk"}, "blind": {"task": "walk", "teacher": "seeing"}}
    plan = lope.Pipeline(name="school", robot="hopper", stages=stages)
    student = lope.pipeline(plan, settings=tiny, pictures=False)["blind"]
    assert student.config.transfer.teacher and student.config.observe.history == 3


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"observe.critic": []}, "the teacher acts on 'height/z'"),
        ({"transfer.carry": ["normaliser"]}, "a policy to carry"),
    ],
)
def test_a_student_that_cannot_be_taught_is_refused(walked, settings, complaint):
    with pytest.raises(lope.LopeError, match=complaint):
        lope.train("walker", "walk", init=walked, settings={"transfer.teacher": True} | settings)
