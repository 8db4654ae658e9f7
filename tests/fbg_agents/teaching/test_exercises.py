"""Each marked exercise passes three right answers in different styles, and fails three wrong."""

import functools

import numpy as np
import pytest

import answers
import students
from fbg_agents import check_agent
from fbg_agents.teaching.checked_episode import Fault
from fbg_agents.teaching.course import LESSONS
from fbg_agents.teaching.exercises import EXERCISES
from fbg_agents.teaching.notebook_code import versions_of
from fbg_agents.teaching.reference_checks import Reference
from fbg_agents.teaching.reference_checks.thompson import chance_of_least
from fbg_gym.errors import InputError

reference = functools.cache(Reference)


def solution(exercise):
    (notebook,) = LESSONS.glob(f"solutions/{exercise.number[0]}-*.ipynb")
    (code,) = versions_of(notebook, exercise.class_name)
    exec(code, defined := {})
    return defined[exercise.class_name]


@np.errstate(all="ignore")
def check(answer, like):
    reference(like).check(answer(), seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda each: each.number)
def test_three_right_answers_pass(exercise):
    first, second = answers.RIGHT[exercise.number]
    for answer in (solution(exercise), first, second):
        check(answer, exercise.like)


@pytest.mark.slow
@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda each: each.number)
def test_three_wrong_answers_fail_and_are_told_why(exercise):
    assert len(answers.WRONG[exercise.number]) == 3
    for answer, words in answers.WRONG[exercise.number].items():
        with pytest.raises(Fault, match=words):
            check(answer, exercise.like)


@pytest.mark.slow
def test_weights_that_all_round_to_zero_fail_in_the_long_game():
    def never_rescaled(self, context):
        weights = np.exp(-self.eta * self.total)
        self.p = self.probabilities = weights / weights.sum()
        return students.draw(self.rng, self.p)

    with pytest.raises(Fault, match=r"10,000 rounds.*round to zero"):
        check(answers.changed(students.TotalsExp3, choose=never_rescaled), students.EXP3_SET)


def test_the_chance_of_the_least_draw_agrees_with_sampling():
    rng = np.random.default_rng(0)
    for a, b in ([1, 3, 1], [1, 9, 40]), ([2550, 2600, 9], [450, 400, 2]), ([1, 2], [3000, 3000]):
        least = rng.beta(a, b, (100_000, len(a))).argmin(axis=1)
        sampled = np.bincount(least, minlength=len(a)) / len(least)
        assert chance_of_least(np.array(a), np.array(b)) == pytest.approx(sampled, abs=0.007)


def test_an_unknown_exercise_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"exercise-3\.4"):
        check_agent(students.LossUCB, like="exercise-3.5")
