"""check_agent(like=...) passes every right reading of a rule, and names each slip."""

import functools
import re

import numpy as np
import pytest

import students
from answers import changed
from fbg_agents import Needs, check_agent, jit
from fbg_agents.teaching.checked_episode import Fault
from fbg_agents.teaching.reference_checks import Reference
from fbg_gym.errors import InputError
from students import EXP3_SET, RIGHT, SLIPS, UCB_N, LossUCB, TotalsExp3, silent

reference = functools.cache(Reference)


def cases(table):
    return [pytest.param(like, each, id=each.__name__) for like in table for each in table[like]]


@np.errstate(all="ignore")
def verdict(student, like, seed=0):
    """What the short games find wrong in its decisions, or None."""
    try:
        reference(like).check(student(), seed, long_game=False)
    except Fault as fault:
        return str(fault)
    return None


@pytest.mark.slow
@pytest.mark.parametrize(("like", "student"), cases(RIGHT))
def test_a_right_version_passes_on_20_seeds(like, student):
    assert [verdict(student, like, seed) for seed in range(20)] == [None] * 20


@pytest.mark.parametrize(("like", "student"), cases(SLIPS))
def test_a_slip_is_caught_and_named(like, student):
    assert SLIPS[like][student] in verdict(student, like)


@pytest.mark.parametrize("student", SLIPS[EXP3_SET])
def test_the_draws_alone_give_a_slip_away(student):
    text = verdict(silent(student), EXP3_SET)
    assert "too unlikely" in text and SLIPS[EXP3_SET][student] in text


def test_the_message_has_the_first_round_that_differs_and_both_choices():
    seen = []

    def once_wrong(self, context):
        right = LossUCB.choose(self, context)
        if context.t != 40:
            return right
        seen.append((np.argmax(self.total / self.n - self.width(40)), right))
        return seen[-1][0]

    text = verdict(changed(LossUCB, choose=once_wrong), UCB_N)
    assert re.search("round 40 .* plays arm {} where ucb-n plays arm {}".format(*seen[0]), text)


def test_the_reference_takes_its_options():
    assert verdict(students.WrongWidth, "ucb-n:c=1") is None
    assert "about 1.4 times" in verdict(LossUCB, "ucb-n:c=1")
    assert "learning rate is 2 times" in verdict(TotalsExp3, "exp3-set:eta=0.05")


@pytest.mark.parametrize(
    ("student", "like", "words"),
    [
        (changed(LossUCB, c=2.2), UCB_N, "wrong width"),
        (changed(LossUCB, width=lambda self, t: 2 * np.log(t) / self.n), UCB_N, "width"),
        (changed(LossUCB, width=lambda self, t: np.sqrt(2 * t / self.n)), UCB_N, "too much"),
        (changed(TotalsExp3, eta=-0.1), EXP3_SET, "sign in its exponent"),
        (
            changed(students.Transposed, needs=Needs(graph="after", undirected=True)),
            EXP3_SET,
            "transposed",
        ),
        (changed(students.OwnLossUCB, needs=Needs(full_information=True)), UCB_N, "side obs"),
        (changed(LossUCB, choose=lambda self, context: 5), UCB_N, "never observed must come"),
        (LossUCB, "ucb1", "Unlike ucb1"),
    ],
)
def test_other_departures_fail(student, like, words):
    assert words in verdict(student, like)


def test_right_probabilities_do_not_excuse_wrong_draws():
    def likeliest(self, context):
        TotalsExp3.choose(self, context)
        return self.p.argmax()

    assert "does not draw from them" in verdict(changed(TotalsExp3, choose=likeliest), EXP3_SET)


def test_rounding_that_importance_weights_blow_up_is_no_fault():
    hasty = changed(students.Float32Exp3, eta=1.0)
    assert [verdict(hasty, "exp3-set:eta=1", seed) for seed in range(3)] == [None] * 3


def test_a_slip_is_named_although_it_ends_in_a_crash():
    def choose(self, context):
        TotalsExp3.choose(self, context)
        return self.rng.choice(len(self.p), p=self.p)

    with pytest.raises(AssertionError) as caught:
        check_agent(changed(students.DividesByP, choose=choose), like=EXP3_SET)
    assert re.search("Crash.*divides by p", " ".join(str(caught.value).split()))


@pytest.mark.slow
def test_a_pass_says_which_reading_it_took(capsys):
    check_agent(students.PseudocodeUCB, like="ucb-n")
    check_agent(students.PseudocodeExp3, like=EXP3_SET, quiet=True)
    assert capsys.readouterr().out == (
        "PseudocodeUCB passed: valid actions, seeding, reset, decisions like ucb-n. Its index uses "
        "the horizon T where ucb-n uses t.\n"
    )


@pytest.mark.parametrize(
    ("like", "words"),
    [
        ("alpha-elimination", "none of them. These have: .*exp3-set"),
        ("exp3-res", "draws of its own"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(like, words):
    with pytest.raises(InputError, match=words):
        check_agent(LossUCB, like=like)


@pytest.mark.slow
def test_a_compiled_agent_is_checked_like_any_other():
    class Mine(students.PseudocodeUCB):
        def update(self, feedback):
            self.seen[feedback.arms] += 1
            self.mean[feedback.arms] += (1 - feedback.losses - self.mean[feedback.arms]) / (
                self.seen[feedback.arms]
            )

    check_agent(jit(Mine), like="ucb-n")
