"""``instance=`` and the options of ``reset``: episodes with a graph or losses of their own."""

import random

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import fbg_agents
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Bernoulli, Normal, Piecewise, Table
from support import HIDDEN, INFORMED

MEANS = [0.2, 0.5, 0.6, 0.7]
STAR = nx.to_numpy_array(nx.star_graph(3))


def similar_means(rng):
    means = rng.beta(1, 3, 8)
    return {"losses": Bernoulli(means), "graph": abs(means[:, None] - means) < 0.1}


def episode_of(env, seed, options=None):
    """All that an episode shows to a learner that plays the arms in turn."""
    observation, _ = env.reset(seed=seed, options=options)
    game = env.unwrapped.game
    shown = [observation]
    shown += [env.step(t % game.n_arms) for t in range(game.horizon)]
    return shown


SAME_PROBLEMS = [
    ("Informed", {"graph": STAR, "losses": Bernoulli(MEANS)}, {}),
    ("Informed", {"graph": STAR}, {"switching_cost": 0.5}),
    ("Uninformed", {"losses": Normal([-3, 0, 9], 2)}, {"observation": "stats"}),
    ("Hidden", {"graph": "erdos-renyi:5,p=0.4", "losses": "piecewise"}, {}),
    ("Hidden", {"losses": np.linspace(0, 1, 60).reshape(20, 3)}, {"graph": "cycle"}),
    ("Hidden", {"losses": lambda t, rng: rng.random(10)}, {}),
    ("Star", {"losses": Bernoulli(MEANS)}, {}),
    ("Sleeping", {"graph": STAR, "losses": Bernoulli(MEANS)}, {"reveal": "informed"}),
    ("Noisy", {"losses": Bernoulli(MEANS)}, {"n_arms": 4}),
    ("Combinations", {"losses": Bernoulli([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])}, {}),
    ("Contextual", {"graph": STAR}, {}),
    ("Probabilistic", {"graph": np.full((3, 3), 0.5)}, {}),
    ("Identification", {"graph": np.full((3, 3), 0.5)}, {}),
    ("IndependentSetLowerBound", {"graph": "cycle:6"}, {}),
]


@pytest.mark.parametrize(("name", "parts", "options"), SAME_PROBLEMS)
def test_a_constant_instance_plays_as_the_problem_given_directly(name, parts, options):
    env_id = f"FeedbackGraph-{name}-v0"
    direct = gym.make(env_id, horizon=20, **parts, **options)
    drawn = gym.make(env_id, horizon=20, instance=lambda rng: parts, **options)
    assert drawn.unwrapped.game.problem == direct.unwrapped.game.problem
    assert drawn.observation_space == direct.observation_space
    for seed in 40, None:
        np.testing.assert_equal(episode_of(drawn, seed), episode_of(direct, seed))


@pytest.mark.slow
def test_compare_plays_each_draw_compiled_and_on_any_number_of_workers():
    agents = ["ucb-lp", "ts-n"]
    options = {"horizon": 200, "seeds": [0, 20, 21]}
    results = fbg_agents.compare(INFORMED, agents, instance=similar_means, workers=1, **options)
    shared = fbg_agents.compare(INFORMED, agents, instance=similar_means, workers=2, **options)
    assert np.array_equal(results.regret, shared.regret)
    assert results.regret_kind == "pseudo-regret"
    game = gym.make(INFORMED, instance=similar_means).unwrapped.game
    episode = game.run(21)
    assert loop.is_compiled(as_player("ucb-lp").fresh(game, 21), episode)
    parts = {"graph": episode.graphs.graph(1), "losses": Bernoulli(episode.losses.means)}
    direct = fbg_agents.compare(INFORMED, agents, horizon=200, seeds=[21], **parts)
    assert np.array_equal(direct.regret[:, 0], results.regret[:, 2])


def test_each_episode_draws_anew_unless_instance_seed_pins_it():
    free = gym.make(INFORMED, instance=similar_means).unwrapped.game
    pinned = gym.make(INFORMED, instance=similar_means, instance_seed=50).unwrapped.game
    assert free.graphs.constant is None
    assert not np.array_equal(free.run(0).losses.means, free.run(1).losses.means)
    for seed in 0, 1:
        assert np.array_equal(pinned.run(seed).losses.means, free.run(50).losses.means)
    assert pinned.graphs.constant == free.run(50).graphs.graph(1)
    assert not np.array_equal(pinned.run(0).losses.rows(1, 99), pinned.run(1).losses.rows(1, 99))


def test_a_mixture_promises_only_what_its_members_share():
    def mixture(rng):
        graph = rng.choice(["complete:4", "star:4"])
        return {"graph": str(graph), "losses": Normal(MEANS, rng.uniform(1, 2))}

    problem = gym.make(INFORMED, instance=mixture).unwrapped.game.problem
    assert problem.self_loops and problem.fixed_graph and problem.iid
    assert problem.undirected is None and problem.full_information is None
    assert problem.variance == np.inf


def test_drawn_means_are_matched_by_name_to_the_graph_that_was_given():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {0: "c", 1: "a", 2: "b"}, "label")
    means = pd.Series({"a": 0.1, "b": 0.2, "c": 0.3})
    env = gym.make(INFORMED, graph=graph, instance=lambda rng: {"losses": Bernoulli(means)})
    assert env.unwrapped.game.run(99).losses.means.tolist() == [0.3, 0.1, 0.2]


def test_only_tables_that_recur_count_as_the_problems_data():
    table = Table(np.eye(3))
    fresh = gym.make(HIDDEN, instance=lambda rng: {"losses": rng.random((3, 3))})
    same = gym.make(HIDDEN, instance=lambda rng: {"losses": table})
    assert fresh.unwrapped.game.losses.tables() == []
    np.testing.assert_equal(same.unwrapped.game.losses.tables(), [np.eye(3)])


def rarely(usual, odd):
    """An instance function whose draw is odd on seed 77 alone, of the seeds used here."""
    drawn = gym.make(HIDDEN, instance=lambda rng: {"losses": Bernoulli([rng.random()])})
    unlucky = drawn.unwrapped.game.run(77).losses.means[0]

    def sampler(rng):
        return usual | odd() if rng.random() == unlucky else usual

    return sampler


LOOPLESS = FeedbackGraph(STAR, self_loops="as-given")


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (lambda: {"graph": "cycle:5", "losses": "bernoulli"}, "5 arms, but the problem has 4"),
        (lambda: {"losses": Bernoulli([0.5])}, "numbers of arms disagree"),
        (lambda: {"losses": Bernoulli([0.5, np.nan, 0, 0])}, "got nan at arm 1"),
        (lambda: {"graph": LOOPLESS}, "promise that every arm has a self-loop"),
        (lambda: {"graph": "star:4"}, "promise that the graph is undirected"),
        (lambda: {"losses": Piecewise()}, r"promise that the losses are i\.i\.d\. "),
        (lambda: {"losses": Normal(MEANS)}, r"promise that the losses lie in \[0, 1\]"),
        (lambda: {"loses": "bernoulli"}, "Unknown key 'loses'. Did you mean 'losses'"),
        (lambda: {"means": MEANS}, "Bernoulli"),
    ],
)
def test_a_bad_draw_is_refused_with_the_function_and_the_seed(odd, message):
    env = gym.make(INFORMED, instance=rarely({"graph": STAR, "losses": Bernoulli(MEANS)}, odd))
    env.reset(seed=76)
    with pytest.raises(InputError, match=f"function sampler, on seed 77.*{message}"):
        env.reset(seed=77)


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (HIDDEN, {"instance": lambda: {}}, r"must take \(rng\)"),
        (HIDDEN, {"instance": lambda rng: Bernoulli()}, "seed 0.*must return a dict"),
        (HIDDEN, {"instance": lambda rng: {"graph": f"star:{rng.integers(3, 9)}"}}, "arms, but"),
        (HIDDEN, {"instance": lambda rng: {"losses": Bernoulli([random.random()])}}, "different"),
        (HIDDEN, {"instance": similar_means, "graph": "star"}, "graph= is given, but"),
        ("FeedbackGraph-Star-v0", {"instance": similar_means}, "'graph', which this problem sets"),
        (
            HIDDEN,
            {"instance": lambda rng: {"losses": ["piecewise", np.eye(10)][rng.integers(2)]}},
            "rounds, but|scored by",
        ),
    ],
)
def test_a_bad_instance_function_is_refused_at_once(env_id, options, message):
    with pytest.raises(InputError, match=message):
        gym.make(env_id, **options)


@pytest.mark.parametrize("options", [{"n_arms": 8}, {"instance": similar_means}])
def test_the_options_of_reset_hold_for_one_episode(options):
    task = {"losses": Bernoulli(np.arange(8) / 8), "graph": "cycle"}
    env = gym.make(INFORMED, horizon=12, **options)
    usual = episode_of(env, 5)
    direct = gym.make(INFORMED, horizon=12, **task)
    np.testing.assert_equal(episode_of(env, 5, task), episode_of(direct, 5))
    np.testing.assert_equal(episode_of(env, 5, {"minari_autoseed": False}), usual)


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (HIDDEN, {"means": [0.5] * 10}, "Bernoulli"),
        (HIDDEN, {"Losses": "bernoulli"}, "cannot set 'Losses'"),
        (HIDDEN, {"graphs": "star"}, "cannot set 'graphs'"),
        (HIDDEN, {"switching_cost": 1}, "cannot set 'switching_cost'"),
        (HIDDEN, {"graph": "star:3"}, "3 arms, but the problem has 10"),
        (HIDDEN, {"losses": "normal"}, r"lie in \[0, 1\]"),
        (HIDDEN, ["losses"], "must be a dict"),
        ("FeedbackGraph-Star-v0", {"graph": "cycle"}, "cannot set 'graph'. It takes 'losses'"),
        ("FeedbackGraph-Gaussian-v0", {"sigma": 1}, "in gymnasium.make only"),
    ],
)
def test_reset_refuses_what_it_would_not_obey(env_id, options, message):
    with pytest.raises(InputError, match=message):
        gym.make(env_id).reset(seed=0, options=options)
