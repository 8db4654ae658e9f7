"""A user's function gives what it gives in Python, and the same to every agent, or is refused."""

import copy
import functools
import itertools
import pickle
import random
import threading
import tracemalloc

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import fbg_agents
from fbg_agents.engine import loop
from fbg_agents.engine.task import Task, check_same_sequences
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.losses import Adaptive, Oblivious
from support import HIDDEN, INFORMED, UNINFORMED

calls = 0
history = []


def closure():
    count = 0

    def step(t, rng):
        nonlocal count
        count += 1
        return count

    return step


def by_global(t, rng):
    global calls
    calls += 1
    return calls


def by_helper(t, rng):
    return by_global_list()


def by_global_list():
    history.append(0)
    return len(history)


def by_default(t, rng, seen=[]):  # noqa: B006
    seen.append(t)
    return len(seen)


def by_attribute(t, rng):
    by_attribute.count = getattr(by_attribute, "count", 0) + 1
    return by_attribute.count


def by_large_array():
    visits = np.zeros(100_000)

    def step(t, rng):
        if t > 5:
            visits[0] += 1
        return visits[0] + 5

    return step


def by_large_list():
    queue = list(range(20_000, 0, -1))
    return lambda t, rng: queue.pop()


class Holder:
    shared = 0

    def __init__(self):
        self.lock = threading.Lock()
        self.step, self.count = closure(), 0

    def __call__(self, t, rng):
        with self.lock:
            return self.step(t, rng)

    def method(self, t, rng):
        self.count += 1
        return self.count

    def by_class(self, t, rng):
        Holder.shared += 1
        return Holder.shared


def paid(env, seed=0, arm=0):
    env.reset(seed=seed)
    return [-env.step(arm)[1] for _ in range(env.unwrapped.game.horizon)]


@pytest.mark.parametrize(
    "count",
    [
        closure(),
        by_global,
        by_helper,
        by_default,
        by_attribute,
        by_large_array(),
        by_large_list(),
        Holder(),
        Holder().method,
        functools.partial(closure()),
    ],
)
def test_every_episode_starts_from_the_same_state(count):
    def losses(t, rng):
        return [count(t, rng) == 20, 0]

    def graph(t, rng):
        return [[0, int(count(t, rng) == 20)], [0, 0]]

    by_losses = gym.make(HIDDEN, graph="bandit:2", losses=losses, horizon=21)
    by_graph = gym.make(HIDDEN, graph=graph, n_arms=2, horizon=21)
    for _ in range(2):
        assert paid(by_losses) == [0] * 19 + [1, 0]
        by_graph.reset(seed=0)
        assert [by_graph.step(0)[0]["observed"][1] for _ in range(21)] == [0] * 19 + [1, 0]


SENTINEL = object()
MARK = []


class Source:
    def get(self):
        return SENTINEL, MARK


def test_a_function_without_state_sees_the_objects_that_python_does():
    source = Source()

    def losses(t, rng):
        sentinel, mark = source.get()
        return [(sentinel is SENTINEL) / 2 + (mark is MARK) / 4, 0]

    assert paid(gym.make(HIDDEN, graph="bandit:2", losses=losses, horizon=2)) == [0.75, 0.75]


def test_a_change_between_episodes_is_seen():
    level = np.array([0.25, 0.0])
    env = gym.make(HIDDEN, graph="bandit:2", losses=lambda t, rng: level, horizon=1)
    assert paid(env) == [0.25]
    level[0] = 0.5
    assert paid(env) == [0.5]


def test_a_graph_function_and_a_loss_function_share_their_state():
    class Adversary:
        last = 0

        def losses(self, t, actions, rng):
            self.last = actions[-1] if t > 1 else 0
            return np.zeros(3)

        def graph(self, t, rng):
            return nx.DiGraph([(self.last, arm) for arm in range(3)])

    both = Adversary()
    env = gym.make(UNINFORMED, graph=both.graph, losses=Adaptive(both.losses), n_arms=3)
    env.reset(seed=0)
    assert [env.step(2)[0]["observed"].sum() for _ in range(4)] == [1, 1, 3, 3]
    assert both.last == 0


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda rows: rows.astype(object),
        lambda rows: dict(enumerate(rows.tolist())),
    ],
)
def test_large_data_that_is_only_read_is_not_copied_at_each_reset(convert):
    rows = np.random.default_rng(0).random((2000, 100))
    data = convert(rows)

    def losses(t, rng):
        return getattr(data, "iloc", data)[t]

    env = gym.make(HIDDEN, graph="bandit:100", losses=losses, horizon=3)
    assert paid(env) == pytest.approx(rows[1:4, 0])
    tracemalloc.start()
    again = paid(env)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert again == pytest.approx(rows[1:4, 0])
    assert peak < rows.nbytes / 10


rows = (row for row in itertools.cycle(np.eye(2)))
unsafe = Holder()
total = 0


class Adder:
    def add(self):
        global total
        total += 1


def by_method_and_global(t, rng):
    Adder().add()
    return [1 / total, 0]


@pytest.mark.parametrize(
    "losses",
    [
        lambda t, rng: next(rows),
        lambda t, rng: [random.random(), 0],
        lambda t, rng, draw=random.uniform: [draw(0, 1), 0],
        lambda t, rng: np.random.default_rng().random(2),
        lambda t, rng: [random.random() * (t == 300), 0],
        lambda t, rng: [1 / unsafe.by_class(t, rng), 0],
        by_method_and_global,
        Adaptive(lambda t, actions, rng: [random.random() * (t > 200), 0]),
    ],
)
def test_state_that_no_copy_reaches_is_refused_however_late_it_shows(losses):
    env = gym.make(HIDDEN, graph="bandit:2", losses=losses, horizon=300)
    with pytest.raises(InputError, match=r"(<lambda>|_global) gave two different sequences"):
        paid(env)


def test_agents_that_meet_different_sequences_on_a_later_seed_are_refused():
    def losses(t, rng):
        unlucky = rng.random() < 0.3
        return [random.random() * unlucky, 0]

    options = {"graph": "bandit:2", "losses": losses, "horizon": 1}
    env = gym.make(HIDDEN, **{**options, "losses": lambda t, rng: [rng.random() < 0.3, 0]})
    seeds = sorted(range(12), key=lambda seed: paid(env, seed))  # The first is repeatable.
    task = Task.create(HIDDEN, options)
    runs = {label: as_player("ucb-n").play(task, seeds, lambda rounds: None) for label in "ab"}
    with pytest.raises(InputError, match=r"For a and b on seed \d+.* two different sequences"):
        check_same_sequences({label: dict(zip(seeds, runs[label], strict=True)) for label in runs})


def walk(t, rng, position=np.full(2, 0.5)):  # noqa: B008
    position[:] = np.clip(position + rng.normal(0, 0.1, 2), 0, 1)
    return position


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copied_env_resumes_with_its_own_state(twin):
    env = gym.make(HIDDEN, graph="bandit:2", losses=walk, horizon=8).unwrapped
    whole = paid(env)
    env.reset(seed=0)
    for _ in range(3):
        env.step(0)
    for each in twin(env), env:
        assert [-each.step(0)[1] for _ in range(5)] == whole[3:]


def test_a_series_of_losses_goes_by_its_names():
    graph = nx.Graph([("Cy", "Ada"), ("Cy", "Bo")])
    row = pd.Series({"Ada": 0.25, "Bo": 0.5, "Cy": 0.75})

    def losses(t, rng):
        return row if t == 1 else row[::-1]

    for given in graph, lambda t, rng: graph:
        env = gym.make(INFORMED, graph=given, losses=losses, n_arms=3, horizon=2)
        assert paid(env) == [0.75, 0.75]
    assert paid(gym.make(HIDDEN, losses=losses, n_arms=3, horizon=2)) == [0.25, 0.25]
    by_position = gym.make(INFORMED, graph=graph, losses=losses, match="position", horizon=2)
    assert paid(by_position) == [0.25, 0.75]
    plain = Oblivious(lambda t, rng: row.to_numpy(), means=row)
    assert paid(gym.make(INFORMED, graph=graph, losses=plain, horizon=1)) == [0.75]


def random_losses(t, rng):
    return rng.random(6)


def random_graph(t, rng):
    return rng.random((6, 6)) < 0.3


def punisher(t, actions, rng):
    return np.where(np.arange(6) == actions[-1:].sum(), 1, rng.random(6))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ucb-n", "exp3-set"])
@pytest.mark.parametrize(
    "options",
    [
        {"losses": random_losses},
        {"losses": random_losses, "graph": "star"},
        {"graph": random_graph},
        {"graph": random_graph, "losses": random_losses},
        {"graph": random_graph, "losses": Adaptive(punisher)},
        {"adversary": lambda t, actions, rng: (punisher(t, actions, rng), random_graph(t, rng))},
    ],
)
def test_the_compiled_loop_plays_functions_as_an_env_does(name, options):
    env = gym.make(INFORMED, n_arms=6, horizon=1100, **options)
    game = env.unwrapped.game
    assert loop.is_compiled(as_player(name).fresh(game, 3), game.run(3))
    results = fbg_agents.compare(env, [name], seeds=[3], metrics="actions", workers=1)
    policy = fbg_agents.make(name, env, seed=3)
    observation, _ = env.reset(seed=3)
    for expected in results.metric("actions", name)[0]:
        action, _ = policy.predict(observation)
        assert action == expected
        observation, *_, info = env.step(action)
    assert info["regret"] == results.final_regret(name)[0]


def test_an_adaptive_adversary_needs_no_room_for_rounds_not_yet_played():
    losses = Adaptive(lambda t, actions, rng: [actions.sum() / 100] * 2)
    env = gym.make("FeedbackGraph-Hidden-v0", graph="bandit:2", losses=losses, horizon=10**12)
    env.reset(seed=0)
    assert [-env.step(1)[1] for _ in range(70)] == pytest.approx(np.arange(70) / 100)
