"""A compiled class plays as its Python form does, or says which line is in the way."""

import copy
import gc
import pickle
import random
import sys

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import logsumexp

import fbg_agents
import numpy_agents as mine
from fbg_agents import Agent, Context, Feedback, Problem, jit
from fbg_agents.core import probe
from fbg_agents.core.compiling import program_of
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.stochastic import UCBN
from fbg_gym import InputError
from support import INFORMED, by_engine, by_hand

SCALE = 1.0


def cliques(horizon=300):
    return gym.make(INFORMED, graph="cliques:12,count=3", losses="beta", horizon=horizon)


def is_compiled(agent, env):
    game = env.unwrapped.game
    return loop.is_compiled(as_player(agent).fresh(game, 0), game.run(0))


def assert_plays_alike(cls, env=None):
    env = env or cliques()
    fast = jit(cls)
    assert is_compiled(fast, env) and not is_compiled(cls, env)
    actions, regret = by_engine(fast, env, 3)
    assert (actions, regret) == by_engine(cls, env, 3)
    assert len(set(actions)) > 1
    assert probe.note_of(as_player(fast).fresh(env.unwrapped.game, 3)) is None


def started(cls, n_arms=3):
    agent = cls()
    agent.reset(Problem(n_arms=n_arms), np.random.default_rng(0))
    return agent


@pytest.mark.slow
@pytest.mark.parametrize(
    "cls", [mine.EpsilonGreedy, mine.NumpyUCBN, mine.NumpyExp3SET, mine.NumpyTSN]
)
def test_everyday_numpy_plays_the_same_runs(cls):
    assert_plays_alike(cls)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cls", "twin"), [(mine.OpsUCBN, "ucb-n"), (mine.OpsExp3SET, "exp3-set:mas=4")]
)
def test_a_class_on_the_public_operations_is_its_built_in_twin(cls, twin):
    assert_plays_alike(cls)
    assert by_engine(cls, cliques(), 1) == by_engine(twin, cliques(), 1)


@pytest.mark.slow
def test_predict_plays_the_run_of_the_engine():
    fast = jit(mine.NumpyExp3SET)
    assert by_hand(fast, cliques(), 2) == by_engine(fast, cliques(), 2)


def halved(x, by=2):
    return x / by


class Counter:
    def __init__(self):
        self.rounds = 0

    def add(self):
        self.rounds += 1


class Everything(mine.EpsilonGreedy):
    """Each habit here would silently change the run, if it were compiled naively."""

    bonus = 0.25

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.paid = 0
        self.last = None
        self.kept = np.zeros(4)
        self.counter = Counter()
        self.unused = {"a": [1]}

    @property
    def means(self):
        return self.total / np.maximum(self.count, 1)

    def choose(self, context):
        if self.last is None or self.problem.reveal != "informed" or context.awake is not None:
            return 0
        q = context.graph.reveal_probabilities(np.full(12, 1 / 12))
        index = self.rng.normal(self.means, 0.1) - halved(self.bonus) * q + self.kept.sum()
        index += self.rng.gumbel(scale=0.1, size=12) * self.rng.gumbel()
        best = context.graph.reveals(np.argmin(index))[0]
        return (best + int(self.paid) + int(9 * self.kept[0]) + self.counter.rounds) % 12

    def update(self, feedback):
        super().update(feedback)
        self.paid += feedback.own_loss  # An int that becomes a float.
        self.last = feedback.arm
        self.total = self.total * 0.99
        if feedback.t % 5 == 0:
            self.kept = feedback.losses  # The loop writes the next round's losses there.
        self.counter.add()


@pytest.mark.slow
def test_attributes_change_as_they_do_in_python():
    assert_plays_alike(Everything)
    game = cliques().unwrapped.game
    plain, fast = (as_player(cls).fresh(game, 0) for cls in (Everything, jit(Everything)))
    for agent in (plain, fast):
        list(loop.play(agent, game.run(0), cuts=[1, 2, 7]))
    assert (fast.paid, fast.last, fast.counter.rounds) == (plain.paid, plain.last, 300)
    assert np.array_equal(fast.kept, plain.kept) and np.array_equal(fast.total, plain.total)


@pytest.mark.slow
def test_calls_keep_no_reference_to_the_agents_arrays():
    game = cliques().unwrapped.game
    agent = as_player(jit(Everything)).fresh(game, 0)
    held = agent.count, agent.rng, agent.total
    before = [sys.getrefcount(each) for each in held]
    list(loop.play(agent, game.run(0), cuts=range(1, 300)))
    gc.collect()
    assert [sys.getrefcount(each) for each in held] == [before[0], before[1], before[2] - 1]


@jit
class Faulty(Agent):
    def reset(self, problem, rng):
        self.x = np.zeros(3)
        self.place = np.array([3])
        self.way = 0
        self.rng = rng

    def choose(self, context):
        if self.way == 1:
            self.x[self.place] = 1.0
        if self.way == 2:
            return int(self.x[self.place][0])
        if self.way == 3:
            self.x[self.place[0]] += 1.0
        if self.way == 5:
            return len(self.x[self.place > 0])
        if self.way == 6:
            return self.x.reshape(1, 3)[:, self.place > 0].size
        if self.way == 7:
            x = self.x[:2]
            x += self.x
        if self.way == 8:
            return self.rng.choice(self.place[:0])
        if self.way == 9:
            return self.rng.beta(self.x, self.x).argmin()
        return int(self.x[self.place[0]])


@pytest.mark.parametrize(
    ("way", "error"),
    [
        *((way, IndexError) for way in (0, 1, 2, 3, 5, 6)),
        *((way, ValueError) for way in (7, 8, 9)),
    ],
)
def test_compiled_code_guards_memory_in_rounds_that_are_not_probed(way, error):
    agent = started(Faulty)
    agent.way = way
    assert probe.first_due(100, None) > 100
    with pytest.raises(error) as caught:
        agent.choose(Context(100))
    assert probe.note_of(agent) is None
    assert "choose" in [entry.name for entry in caught.traceback]  # It leads to the user's line.


@pytest.mark.slow
def test_the_public_operations_check_a_users_indices():
    class Shifted(mine.OpsUCBN):
        def update(self, feedback):
            self.bounds.observe(feedback.arm + 12, 0.5)

    with pytest.raises(IndexError):
        by_engine(jit(Shifted), cliques(), 0)


class WithList(Agent):
    def reset(self, problem, rng):
        self.counts = [0] * problem.n_arms

    def choose(self, context):
        return self.counts[0]


class WithLexsort(Agent):
    def choose(self, context):
        arms = np.arange(3)
        return np.lexsort((arms, arms))[0]


class WithScipy(Agent):
    def choose(self, context):
        return int(logsumexp(np.zeros(3)))


def unsorted(values):
    return np.lexsort((values, values))[0]


class WithHelper(Agent):
    def choose(self, context):
        return unsorted(np.arange(3))


class WithHasattr(Agent):
    def choose(self, context):
        if not hasattr(self, "favourite"):
            self.favourite = 2
        return self.favourite


class WithNumpysGenerator(Agent):
    def choose(self, context):
        return np.random.randint(3)  # noqa: NPY002


class WithPythonsGenerator(Agent):
    def choose(self, context):
        return int(sum([random.random() for _ in range(3)]))


class WithSeveralDraws(Agent):
    def choose(self, context):
        return self.rng.choice(3, 2)[0]


class WithSetter(Agent):
    arm = property(lambda self: 0, lambda self, value: None)

    def choose(self, context):
        self.arm = 1
        return self.arm


class WithFloat(Agent):
    def choose(self, context):
        return context.t / 2


@pytest.mark.parametrize(
    ("cls", "words"),
    [
        (WithList, ["self.counts is a list", "return self.counts[0]", "test_jit.py"]),
        (WithLexsort, ["WithLexsort.choose", "return np.lexsort((arms, arms))[0]"]),
        (WithScipy, ["WithScipy.choose", "cannot use logsumexp", "test_jit.py"]),
        (WithHelper, ["unsorted cannot", "return np.lexsort((values, values))[0]"]),
        (WithHasattr, ["give favourite a first value"]),
        (WithNumpysGenerator, ["no seed", "return np.random.randint(3)"]),
        (WithPythonsGenerator, ["no seed", "random.random()"]),
        (WithSeveralDraws, ["numba has no rng.choice(3, 2)"]),
        (WithSetter, ["WithSetter.arm", "property"]),
        (WithFloat, ["must be an integer", "float64"]),
    ],
)
def test_what_cannot_be_compiled_gets_a_short_error(cls, words):
    with pytest.raises(InputError) as caught:
        started(jit(cls)).choose(Context(1))
    assert all(word in str(caught.value) for word in words), caught.value
    assert len(str(caught.value)) < 500


def test_an_attribute_may_first_be_set_by_plan():
    @jit
    class Patrol(Agent):
        needs, plans = fbg_agents.Needs(graph="before"), True

        def plan(self, graph):
            self.cover = np.array(graph.reveals(5))

        def choose(self, context):
            return self.cover[context.t % len(self.cover)]

    assert by_engine(Patrol, cliques(8), 0)[0] == [5, 6, 7, 4] * 2


def test_a_changed_global_is_not_stale(monkeypatch):
    @jit
    class Scaled(Agent):
        def choose(self, context):
            return int(SCALE) + mine.OFFSET

    monkeypatch.setattr(mine, "OFFSET", 0, raising=False)
    agent = started(Scaled)
    assert agent.choose(Context(1)) == 1
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert agent.choose(Context(1)) == 2
    monkeypatch.setattr(mine, "OFFSET", -2)
    assert agent.choose(Context(1)) == 0


class StartsWithNone(Agent):
    def __init__(self, eta=None):
        self.eta = eta

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.total = np.zeros(problem.n_arms)
        self.p = self.seen = self.last = None

    def choose(self, context):
        eta = 0.1 if self.eta is None else 2 * self.eta
        if context.t % 4 == 0:  # Only update assigns these two.
            return (np.argmax(self.seen) + self.last) % len(self.total)
        eta *= (self.last or 1) + (not self.last)
        w = np.exp(-eta * (self.total - self.total.min()))
        self.p = w / w.sum()
        return self.rng.choice(len(w), p=self.p)

    def update(self, feedback):
        self.total[feedback.arm] += feedback.own_loss / (0.1 + self.p[feedback.arm])
        self.last = feedback.arm
        if self.seen is None:
            self.seen = np.zeros(len(self.total))
        self.seen[feedback.arms] += 1


@pytest.mark.slow
def test_attributes_may_start_as_none():
    assert_plays_alike(StartsWithNone, cliques(60))
    env = cliques(60)
    assert by_hand(jit(StartsWithNone), env, 0) == by_hand(StartsWithNone, env, 0)


class Scored(Agent):
    def reset(self, problem, rng):
        self.means = np.array([0.5, 0.1, 0.9])

    def scores(self):
        return self.means

    def choose(self, context):
        return 0


def test_a_call_may_be_chained_on_super_beside_a_private_name():
    @jit
    class Chained(Scored):
        def reset(self, problem, rng):
            super().reset(problem, rng)
            self.__calls = 0

        def choose(self, context):
            self.__calls += 1
            return (super().scores().argmin() + self.__calls) % 3

    agent = started(Chained)
    assert [agent.choose(Context(t)) for t in (1, 2, 3)] == [2, 0, 1]
    assert probe.note_of(agent) is None


def test_super_in_a_method_whose_source_is_lost_is_refused():
    class Moved(Scored):
        def choose(self, context):
            return super().choose(context)

    Moved.choose.__code__ = Moved.choose.__code__.replace(co_firstlineno=3)
    with pytest.raises(InputError, match="needs this method's source"):
        started(jit(Moved)).choose(Context(1))


def test_a_product_of_integers_is_exact():
    @jit
    class Products(Agent):
        def reset(self, problem, rng):
            self.table = np.array([[2**30 + 1, 1], [0, 3]])

        def choose(self, context):
            row = self.table[0]
            self.square = self.table @ self.table
            self.sum = np.dot(row, row) + self.table.dot(row)[1] + np.matmul(row, self.table)[1]
            return 0

    agent = started(Products)
    agent.choose(Context(1))
    assert agent.square[0, 0] == (2**30 + 1) ** 2  # A float64 would round it.
    assert agent.sum == (2**30 + 1) ** 2 + 1 + 3 + 2**30 + 4
    assert probe.note_of(agent) is None


@pytest.mark.slow
@pytest.mark.parametrize("checked", [True, False])
def test_an_edited_method_plays(checked):
    class Mine(Agent):
        def pick(self):
            return 0

        def choose(self, context):
            return self.pick()

    fast = jit(Mine, checked=checked)

    def arm():
        agent = started(fast, n_arms=5)
        unprobed = Context(100)
        assert program_of(agent) is not None
        return agent.choose(unprobed)

    assert arm() == 0
    Mine.pick = lambda self: 1
    assert arm() == 1
    Mine.pick.__code__ = (lambda self: 2).__code__  # As IPython's %autoreload does.
    assert arm() == 2
    fast.pick = lambda self: 3
    assert arm() == 3
    Mine.choose = lambda self, context: self.pick() + 1
    assert arm() == 4


def test_a_copy_keeps_what_was_set_on_the_compiled_class():
    fast = jit(mine.NumpyExp3SET)
    fast.patience = 3
    assert copy.deepcopy(fast()).patience == 3


def test_a_compiled_agent_copies_and_pickles_in_mid_run():
    agent = started(jit(mine.EpsilonGreedy))
    agent.update(Feedback(1, 0, [0, 2], [0.5, 0.25]))
    copies = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)), agent]
    runs = [[each.choose(Context(t)) for t in range(2, 30)] for each in copies]
    assert runs[0] == runs[1] == runs[2] and len(set(runs[0])) > 1


def test_a_python_override_of_a_built_in_is_honoured():
    class Logged(UCBN):
        def update(self, feedback):
            seen.append(feedback.t)
            super().update(feedback)

    seen = []
    assert by_engine(Logged, cliques(), 0) == by_engine("ucb-n", cliques(), 0)
    assert seen == list(range(1, 301))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["hidden", "switching", "noisy", "gaussian", "sleeping", "routing", "dependent-trap"]
)
def test_a_subclass_that_changes_nothing_plays_as_its_parent(name):
    results = fbg_agents.compare(name, [UCBN, Same], seeds=2, horizon=300, workers=1)
    assert np.array_equal(results.curves("UCBN"), results.curves("Same"))


class Same(UCBN):
    pass


@pytest.mark.parametrize(
    ("arms", "losses", "words"),
    [
        ([1, 2, 3], [0.5] * 3, "from 0 to 2, got 3"),
        ([1, 2**32], [0.5] * 2, "got 4294967296"),
        ([-1], [0.5], "got -1"),
        ([0, 1, 2], [0.5], "one number each"),
        ([1, 1], [0.5, 0.5], "1 twice"),
        ([0.5], [0.5], "whole numbers"),
        ([0, 1], [np.nan, 0.5], "arm 0 must lie in"),
        ([0, 1], [0.5, 7], "got 7"),
    ],
)
def test_a_bad_round_is_refused_and_changes_nothing(arms, losses, words):
    agent = started(UCBN)
    with pytest.raises(InputError, match=words):
        agent.update(Feedback(1, 1, arms, losses))
    assert not agent.bounds.counts.any()
