"""check_agent names each fault, and passes agents that have none."""

import random
import re
import sys
import threading
import time

import numpy as np
import pytest

import students
from fbg_agents import Agent, Needs, jit
from fbg_agents.teaching import check_agent
from fbg_gym.errors import InputError
from fbg_gym.kernels.jit import JIT_ENABLED


class Explorer(Agent):
    """Correct, and randomised. Each faulty agent below changes one thing in it."""

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.total, self.count = np.zeros((2, problem.n_arms))

    def draw(self):
        return self.rng.random()

    def choose(self, context):
        if self.draw() < context.t**-0.5:
            return int(self.draw() * len(self.total))
        return np.argmin(self.total / np.maximum(self.count, 1))

    def update(self, feedback):
        self.total[feedback.arms] += feedback.losses
        self.count[feedback.arms] += 1


class OwnStream(Explorer):
    def reset(self, problem, rng):
        super().reset(problem, np.random.default_rng(rng.integers(2**32)))


class Experts(Explorer):
    needs = Needs(full_information=True, graph="before")

    def choose(self, context):
        return np.argmin(self.total[: context.graph.n_arms])

    def update(self, feedback):
        self.total += feedback.losses


class SlowStarter(Explorer):
    def choose(self, context):
        return context.t % len(self.total) if context.t < 2000 else super().choose(context)


def variant(**members):
    return type("Faulty", (Explorer,), members)


def keep_counts(self, problem, rng):
    Agent.reset(self, problem, rng)
    self.total = np.zeros(problem.n_arms)
    if len(getattr(self, "count", ())) != problem.n_arms:
        self.count = np.zeros(problem.n_arms)


def keep_size(self, problem, rng):
    Agent.reset(self, problem, rng)
    self.k = getattr(self, "k", problem.n_arms)
    self.total, self.count = np.zeros((2, self.k))


def remember_in_class(self, context):
    self.seen.append(0)
    return len(self.seen) // 7 % 3 if context.t < 50 else Explorer.choose(self, context)


def as_rewards(self, feedback):
    self.total[feedback.arms] += 1 - feedback.losses
    self.count[feedback.arms] += 1


def first_loss_as_own(self, feedback):
    self.total[feedback.arm] += feedback.losses[0]
    self.count[feedback.arm] += 1


def own_loss(self, feedback):
    self.total[feedback.arm] += dict(zip(feedback.arms, feedback.losses, strict=True))[feedback.arm]


def constant_exploration(self, context):
    if context.t < 100 or self.draw() < 0.1:
        return int(self.draw() * len(self.total))
    return np.argmin(self.total / self.count)


FAULTS = {
    "returned None.*`return` missing": variant(choose=lambda self, context: None),
    "returned 6 in round 6.*arms 0 to 5": variant(choose=lambda self, context: context.t),
    "returned 5.*arms 0 to 2": variant(choose=lambda self, context: 5),
    "returned 1.0.*whole numbers": variant(choose=lambda self, context: 1.0),
    "one arm, not an array": variant(choose=lambda self, context: np.array([1])),
    r"graph='before'": variant(choose=lambda self, context: context.graph.n_arms - 1),
    r"graph='after'": variant(update=lambda self, feedback: feedback.graph.reveals(0)),
    r"super\(\).reset": variant(reset=lambda self, problem, rng: None),
    "only the revealed losses": variant(update=lambda self, seen: seen.losses[seen.arm]),
    r"self_loops=True": variant(update=own_loss),
    "SystemExit": variant(choose=lambda self, context: sys.exit()),
    "cannot be copied": variant(__init__=lambda self: setattr(self, "lock", threading.Lock())),
    "global generator of np.random": variant(draw=lambda self: np.random.rand()),  # noqa: NPY002
    "global generator of random": variant(draw=lambda self: random.random()),
    "same seed differ": variant(draw=lambda self: random.SystemRandom().random()),
    "self.rng is a generator with a fixed seed": variant(
        reset=lambda self, problem, rng: Explorer.reset(self, problem, np.random.default_rng(0))
    ),
    "Faulty.seen belongs to the class": variant(seen=[], choose=remember_in_class),
    "State left over.*does not restore: self.count": variant(reset=keep_counts),
    "State left over.*does not restore: self.k": variant(reset=keep_size),
}
NO_LEARNING = {
    "losses, not rewards": variant(update=as_rewards),
    "on a cycle.*credits feedback.losses": variant(update=first_loss_as_own),
    "no update method": variant(update=Agent.update),
    "plays arm 0 most, 100%": variant(choose=lambda self, context: 0),
    "never returns to an arm that began badly": students.WrongSign,
    "needs a bonus": students.NoBonus,
    "by the chance of seeing them": students.Unweighted,
    "explores at a rate that never falls": variant(choose=constant_exploration),
}


def assert_says(words, agent, **options):
    with pytest.raises(AssertionError) as caught:
        check_agent(agent, **options)
    assert str(caught.value).count("\n- ") == 1
    assert re.search(words, " ".join(str(caught.value).split()))


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named(words):
    assert_says(words, FAULTS[words], learning=False)


@pytest.mark.parametrize("words", NO_LEARNING)
def test_not_learning_is_explained(words, monkeypatch):
    monkeypatch.setattr("fbg_agents.teaching.learning.HORIZONS", (1000, 3000))
    assert_says(f"No learning.*{words}", NO_LEARNING[words])


@pytest.mark.parametrize(
    "agent", [Explorer, OwnStream(), Experts, SlowStarter, students.LossUCB, "exp3-set"]
)
def test_correct_agents_pass(agent, capsys):
    check_agent(agent)
    assert capsys.readouterr().out.endswith("passed: valid actions, seeding, reset, learning.\n")


def test_the_instance_is_left_alone_and_quiet_is_quiet(capsys):
    agent = Explorer()
    check_agent(agent, learning=False, quiet=True)
    assert vars(agent) == {} and capsys.readouterr().out == ""


def test_a_crash_keeps_its_traceback():
    with pytest.raises(AssertionError, match=r"test_check_agent\.py, line") as caught:
        check_agent(variant(choose=lambda self, context: 1 // 0))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match="refuses every problem"):
        check_agent(variant(graph_refusal=lambda self, graph: "no", needs=Needs(fixed_graph=True)))
    with pytest.raises(InputError, match="An agent cannot be"):
        check_agent(object())


def test_an_agent_for_sleeping_arms_must_play_an_awake_one():
    class Wakeful(Explorer):
        settings = ("sleeping",)

        def choose(self, context):
            means = self.total / (self.count + 1)
            return context.awake[means[context.awake].argmin()]

    check_agent(Wakeful)
    assert_says("asleep: choose from context.awake", variant(settings=("sleeping",)))


@pytest.mark.slow
@pytest.mark.skipif(not JIT_ENABLED, reason="nothing is compiled")
def test_a_class_that_compiling_would_change_is_checked_in_python(capsys):
    @jit
    class Overflowing(students.LossUCB):
        def choose(self, context):
            if context.t * 2**62 <= 0:  # Never so with Python's integers.
                return 0
            seen = np.maximum(self.n, 1e-9)
            return np.argmin(self.total / seen - np.sqrt(2 * np.log(context.t) / seen))

    check_agent(Overflowing)
    assert "learning. It plays in Python" in capsys.readouterr().out


def spin(self, context):
    while context.t == 3:
        pass
    return 0


def test_an_endless_loop_is_located_and_stopped():
    before = set(threading.enumerate())
    words = r"choose in round 3 .* within 0.5 s, and was at line \d+ of test_check_agent.py"
    assert_says(words, variant(choose=spin), time_limit=0.5)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_a_call_that_blocks_is_given_up_on():
    release = threading.Event()
    assert_says("Too slow: update", variant(update=lambda self, _: release.wait()), time_limit=0.5)
    release.set()


@pytest.mark.slow
def test_the_limit_is_on_one_call_and_not_on_all():
    pauses = iter([0.3] * 8)
    slow = variant(update=lambda self, feedback: (s := next(pauses, 0)) and time.sleep(s))
    check_agent(slow, learning=False, time_limit=2)
    assert next(pauses, None) is None


def test_without_a_limit_the_agent_stays_in_the_callers_thread():
    threads = set()
    spy = variant(update=lambda self, feedback: threads.add(threading.current_thread()))
    check_agent(spy, learning=False, time_limit=None)
    assert threads == {threading.current_thread()}
