"""Where compiled code would differ from Python, a @jit class plays in Python, and says so."""

import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
import numpy_agents as mine
from fbg_agents import Agent, Context, Problem, jit
from fbg_agents.core import probe
from fbg_agents.core.agent import agent_rng
from fbg_agents.core.state import first_difference, twin_of
from fbg_agents.engine import probe_episode, short_runs
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.extensions import MiniBatch
from fbg_gym.losses import Adaptive
from support import INFORMED, by_hand

PROBLEM = {"graph": "star:3", "horizon": 300}


class Quirky(Agent):
    """Each quirk but 0 is Python that numba reads in another way. One class compiles only once."""

    def __init__(self, quirk=0):
        self.quirk = quirk

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.x = np.array([0.2, 0.5, 0.4])
        self.table = np.array([[2.0, 4.0], [6.0, 8.0]])
        self.level = 0.0
        self.unlucky = rng.random() < 0.5

    def choose(self, context):
        t = context.t
        if self.quirk == 1:  # In NumPy, True + True is True.
            return np.argmax(self.x * ((self.x > 0.3) + (self.x < 0.45)))
        if self.quirk == 2:  # A compiled list keeps the type that it starts with.
            scores = [0, 0, 0]
            scores[1] = -0.5
            return scores.index(min(scores))
        if self.quirk == 3:  # The divisor is a view of what is divided.
            self.table /= self.table[0]
        if self.quirk == 4:  # From round 235 on, 64 bits cannot hold it.
            return (t**8 // 7) % 3
        if self.quirk == 5 and t > 150 and t % 2:  # The first quirk, but late and in odd rounds.
            self.level += (self.x * ((self.x > 0.3) + (self.x < 0.45))).sum()
        if self.quirk == 6 and t == 100 and self.unlucky:  # In no round or seed that is probed.
            return (t * 10**18 // 7) % 3
        if self.quirk == 7:
            return int(1.0 / self.level > 0)
        return int(self.rng.integers(3) + self.level + 4 * self.table[1, 0]) % 3


FastQuirky = jit(Quirky)


def played(agent, seeds=2, workers=1, **problem):
    results = fbg_agents.compare(
        "informed",
        {"it": agent},
        seeds=seeds,
        workers=workers,
        metrics="actions",
        **(problem or PROBLEM),
    )
    notes = [note for note in results.notes if "plays in Python" in note]
    return results.metric("actions", "it").tolist(), notes


@pytest.mark.parametrize(
    ("quirk", "words"),
    [
        (1, "another arm in round 1 "),
        (2, "another arm in round 1 "),
        (3, "in round 1 "),
        (4, "more than 64 bits"),
        (5, "in round 193 "),
    ],
)
def test_compare_plays_what_the_class_means_in_python(quirk, words):
    actions, (note,) = played(FastQuirky(quirk))
    assert actions == played(Quirky(quirk))[0]
    assert words in note and "2 of 2 runs" in note


def test_a_class_that_agrees_stays_compiled():
    assert played(FastQuirky(0)) == (played(Quirky(0))[0], [])


@pytest.mark.parametrize("is_short", [False, True])
def test_a_run_that_overflows_where_no_probe_looks_is_played_again(is_short, monkeypatch):
    monkeypatch.setattr(short_runs, "suits", lambda *given: is_short)  # It reads the clock.
    seeds = [seed for seed in range(12) if agent_rng(seed).random() < 0.5]
    assert seeds and 0 not in seeds
    actions, (note,) = played(FastQuirky(6), seeds=[0, *seeds])
    assert actions == played(Quirky(6), seeds=[0, *seeds])[0]
    assert f"{len(seeds)} of {len(seeds) + 1} runs" in note


def test_pythons_own_error_surfaces_with_the_users_line():
    with pytest.raises(ZeroDivisionError) as caught:
        played(FastQuirky(7))
    assert "1.0 / self.level" in str(caught.traceback[-1].statement)


@pytest.mark.slow
def test_the_verdict_does_not_depend_on_who_plays_which_seeds():
    alone = played(FastQuirky(5), seeds=4)
    assert played(FastQuirky(5), seeds=4, workers=2) == alone
    task = Task.create("informed", PROBLEM)
    player = as_player(FastQuirky(5))
    runs = player.play(task, [0, 1, 2, 3], lambda rounds: None)
    (last,) = pickle.loads(pickle.dumps(player)).play(task, [3], lambda rounds: None)
    assert last.notes == runs[3].notes != ()
    assert np.array_equal(last.regret, runs[3].regret)


def test_a_users_adversary_meets_the_probe_too():
    def adversary(t, actions, rng):
        return rng.random(3) * (np.arange(3) != (actions[-1] if t > 1 else 0)), "bandit:3"

    problem = {"adversary": adversary, "n_arms": 3, "horizon": 300}
    assert played(FastQuirky(0), **problem)[1] == []
    actions, notes = played(FastQuirky(5), **problem)
    assert notes and actions == played(Quirky(5), **problem)[0]


@pytest.mark.parametrize("quirk", [1, 4])
def test_make_warns_and_replays_the_run_of_compare(quirk):
    env = gym.make(INFORMED, **PROBLEM)
    with pytest.warns(UserWarning, match="Quirky plays in Python"):
        actions, _ = by_hand(FastQuirky(quirk), env, 1)
    assert actions == played(Quirky(quirk))[0][1]


def test_policies_share_a_probe_only_if_env_options_and_code_are_the_same(monkeypatch):
    probes = []
    real = probe_episode.verdict_on
    monkeypatch.setattr(
        probe_episode, "verdict_on", lambda *given: probes.append(1) or real(*given)
    )
    env = gym.make(INFORMED, **PROBLEM)
    for seed in range(3):
        fbg_agents.make(FastQuirky(0), env, seed=seed)
    assert len(probes) == 1
    for _ in range(2):
        with pytest.warns(UserWarning, match="another arm in round 1"):
            fbg_agents.make(FastQuirky(1), env)
    assert len(probes) == 2
    fbg_agents.make(FastQuirky(0), gym.make(INFORMED, **PROBLEM))
    assert len(probes) == 3

    def choose(self, context):
        return np.argmax(self.x * ((self.x > 0.3) + (self.x < 0.45)))

    monkeypatch.setattr(Quirky, "choose", choose)
    with pytest.warns(UserWarning, match="another arm in round 1"):
        fbg_agents.make(FastQuirky(0), env)


@pytest.mark.slow
@pytest.mark.parametrize("is_adaptive", [False, True])
def test_a_function_with_state_meets_the_rounds_that_the_probe_passes_over(is_adaptive):
    level = np.zeros(3)

    def adaptive(t, actions, rng):
        level[actions[-1] if len(actions) else 0] += rng.random()
        return level % 1

    def oblivious(t, rng):
        return adaptive(t, [t % 3], rng)

    losses = Adaptive(adaptive) if is_adaptive else oblivious
    problem = {"graph": "star:3", "losses": losses, "horizon": 10_000}
    assert played(jit(mine.EpsilonGreedy), seeds=1, **problem)[1] == []


@pytest.mark.parametrize("quirk", [1, 3])
def test_online_warns_and_plays_as_python_does(quirk):
    def arms(agent):
        learner = fbg_agents.online(agent, n_arms=3, seed=0)
        chosen = []
        for _ in range(50):
            chosen.append(learner.choose())
            learner.observe({chosen[-1]: 0.5})
        return chosen

    with pytest.warns(UserWarning, match="Quirky plays in Python") as caught:
        assert arms(FastQuirky(quirk)) == arms(Quirky(quirk))
    assert len(caught) == 1


def test_online_never_compiles_a_replaced_method_that_it_cannot_check():
    fast = jit(Quirky)
    fast.choose = Quirky.choose
    learner = fbg_agents.online(fast(1), n_arms=3, seed=0)
    for _ in range(50):
        assert learner.choose() == 1
        learner.observe({1: 0.5})


@pytest.mark.slow
def test_a_class_inside_a_built_in_agent_is_probed():
    actions, notes = played(MiniBatch(FastQuirky(1), tau=3))
    assert notes and actions == played(MiniBatch(Quirky(1), tau=3))[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["hidden", "switching", "noisy", "gaussian", "sleeping", "routing", "dependent-trap"]
)
def test_no_setting_raises_a_false_alarm(name):
    results = fbg_agents.compare(name, [jit(mine.EpsilonGreedy)], seeds=1, horizon=300, workers=1)
    assert not [note for note in results.notes if "in Python" in note]


def test_the_first_rounds_four_in_each_doubling_and_the_last_are_due():
    due = [t for t in range(1, 1001) if probe.first_due(t, 1000) == t]
    assert due[:32] == list(range(1, 33)) and due[-1] == 1000
    for start in (64, 128, 256):
        within = [t for t in due if start <= t < 2 * start]
        assert sorted(t % 4 for t in within) == [0, 1, 2, 3]
    assert probe.first_due(due[40] + 1, 1000) == due[41]


def test_a_twin_keeps_views_and_shares_only_what_cannot_change_or_be_copied():
    agent = Quirky()
    agent.reset(Problem(n_arms=3), np.random.default_rng(0))
    agent.column = agent.table[:, 1]
    agent.lock = threading.Lock()
    agent.x.flags.writeable = False
    twin = twin_of(agent)
    twin.column[:] = 0
    assert twin.table.tolist() == [[2, 0], [6, 0]] and agent.table[0, 1] == 4
    assert twin.lock is agent.lock and twin.x is agent.x and twin.problem is agent.problem


def test_rounding_is_no_difference_but_a_draw_is():
    agent = Quirky()
    agent.reset(Problem(n_arms=3), np.random.default_rng(0))
    names = {"x", "level", "rng"}
    twin = twin_of(agent)
    twin.x = np.nextafter(twin.x, 1)
    twin.level = 1e-16
    assert first_difference(agent, twin, names) is None
    twin.rng.random()
    assert first_difference(agent, twin, names) == "the draws from self.rng"
    twin.level = 1e-6
    assert first_difference(agent, twin, names) == "self.level"


class Patrol(Agent):
    needs = fbg_agents.Needs(graph="before")
    plans = True

    def reset(self, problem, rng):
        self.cover = np.array([0])
        self.shift = 0

    def plan(self, graph):
        self.cover = np.array(graph.reveals(5))

    def needs_replan(self, context):
        return context.t % 3 == 0

    def replan(self, context):
        self.shift += 1

    def choose(self, context):
        return self.cover[self.shift % len(self.cover)]


class Relay(jit(Patrol)):
    """Plays in Python, through its compiled parent."""

    def choose(self, context):
        return super().choose(context)


@pytest.mark.parametrize("cls", [Patrol, jit(Patrol), Relay])
def test_plan_and_replan_run_once_with_or_without_jit(cls):
    expected = [4, 4, 5, 5, 5, 6, 6, 6, 7]
    problem = {"graph": "cliques:12,count=3", "horizon": 9}
    assert played(cls, **problem) == ([expected] * 2, [])
    env = gym.make(INFORMED, **problem)
    policy = fbg_agents.make(cls, env)
    for _ in range(2):  # The second episode plans again.
        obs, _ = env.reset(seed=0)
        for arm in expected:
            assert policy.predict(obs)[0] == arm
            obs = env.step(arm)[0]


def test_an_attribute_that_python_has_not_set_is_not_made_up():
    @jit
    class Forgetful(Agent):
        def choose(self, context):
            if context.t == 5:
                self.best = 1
            return self.best if context.t > 2 else 0

    with pytest.raises(AttributeError, match="best"):
        played(Forgetful)


def test_a_hand_driven_agent_checks_itself():
    agent = FastQuirky(1)
    agent.reset(Problem(n_arms=3), np.random.default_rng(0))
    with pytest.warns(UserWarning, match="another arm in round 1"):
        assert agent.choose(Context(1)) == 1
    agent.quirk = 0
    agent.reset(Problem(n_arms=4), np.random.default_rng(0))
    assert probe.note_of(agent) is None  # The verdict was on another problem.


def test_a_changed_class_attribute_is_probed_again(monkeypatch):
    class ByClass(Quirky):
        quirk = 0

        def __init__(self):
            pass

    fast = jit(ByClass)
    env = gym.make(INFORMED, **PROBLEM)
    fbg_agents.make(fast, env)
    monkeypatch.setattr(ByClass, "quirk", 1)
    with pytest.warns(UserWarning, match="another arm in round 1"):
        fbg_agents.make(fast, env)
