"""Bad input gets an error that names the value and the fix."""

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_gym import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Bernoulli
from support import HIDDEN, INFORMED


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": "stra:5"}, "'stra'.*mean 'star'"),
        ({"graph": "missing.txt"}, "missing.txt"),
        ({"graph": "star:0"}, "at least 1, got 0"),
        ({"graph": "star:5,hub=5"}, "hub.*0 to 4, got 5"),
        ({"graph": "star:5,hbu=1"}, "'hbu'.*mean 'hub'"),
        ({"graph": "erdos-renyi:5,p=1.5"}, "p must .*at most 1, got 1.5"),
        ({"graph": "erdos-renyi:5,p=0,3"}, "Decimals take a point"),
        ({"graph": "erdos-renyi:5,0.3"}, "key=value"),
        ({"graph": "grid:10,rows=3"}, "10 arms.*3 equal rows"),
        ({"graph": "complete:10000000"}, "the limit is"),
        ({"graph": "bandit:20000"}, "graph_in_obs=False"),
        ({"graph": np.ones((2, 3))}, r"K x K, got shape \(2, 3\)"),
        ({"graph": [[0, 2], [1, 0]]}, "got 2 at row 0, column 1"),
        ({"graph": 5}, "cannot be 5"),
        ({"graph": ["star:3", "star:4"]}, "Graph 2 has 4 arms.*first has 3"),
        ({"graph": lambda t: None}, r"must take \(t, rng\)"),
        ({"graph": "star:5", "n_arms": 6}, "n_arms is 6, the graph has 5"),
        ({"graph": "star:5", "losses": Bernoulli([0.1, 0.2])}, "graph has 5, the losses have 2"),
        ({"losses": np.zeros((5, 2)), "horizon": 9}, "horizon is 9, the loss table has 5"),
        ({"losses": "bernouli"}, "mean 'bernoulli'"),
        ({"losses": "bernoulli:0.2,1.4"}, "1.4 at arm 1"),
        ({"losses": "bernoulli:20"}, "mean losses, got 20"),
        ({"losses": [0.2, 0.4]}, r"Bernoulli\(means\)"),
        ({"losses": Bernoulli}, r"write Bernoulli\(\)"),
        ({"losses": lambda t, actions, rng: None}, "Adaptive"),
        ({"horizon": 0}, "horizon.*got 0"),
        ({"horizon": 2.5}, "horizon.*got 2.5"),
        ({"reveal": "hiden"}, "mean 'hidden'"),
        ({"self_loops": False}, "add, as-given"),
        ({"instance_seed": -1}, "instance_seed.*got -1"),
    ],
)
def test_env_options(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(INFORMED, **options)


class OutOfRange(fbg_agents.Agent):
    def choose(self, context):
        return -1


@pytest.mark.parametrize(
    ("env", "agents", "options", "message"),
    [
        ("FeedbackGraph-Hiden-v0", ["ts"], {}, "mean 'FeedbackGraph-Hidden-v0'"),
        ("CartPole-v1", ["ts"], {}, "not a feedback-graph env"),
        ("Star", ["ts"], {"graph": "cycle"}, "sets graph= itself"),
        (HIDDEN, ["ucbn"], {}, "'ucbn'.*mean 'ucb-n'"),
        (HIDDEN, ["exp3:eat=1"], {}, "'eat'.*mean 'eta'"),
        (HIDDEN, ["exp3:eta=-1"], {}, "eta must .*above 0.*, got -1"),
        (INFORMED, ["exp3-set:eta=1,mas=2"], {}, "eta and mas"),
        (HIDDEN, ["exp3-set"], {}, "graph after each round.*'hidden'.*Agents that fit: .*ucb-n"),
        (HIDDEN, ["hedge"], {}, "all losses every round"),
        ("AppleTasting", ["exp3-set"], {}, "arm 'ship' has no self-loop"),
        (HIDDEN, ["ts", "ts"], {}, "label 'ts'"),
        (HIDDEN, [], {}, "no agents"),
        (HIDDEN, [3], {}, "cannot be 3"),
        (HIDDEN, [fbg_agents.Agent], {}, "must define choose"),
        (HIDDEN, [OutOfRange], {"seeds": 1}, "OutOfRange's choice.*0 to 9, got -1"),
        (HIDDEN, ["ts"], {"seeds": 0}, "seeds.*got 0"),
        (HIDDEN, ["ts"], {"seeds": [1, 1]}, "Seed 1 is repeated"),
        (HIDDEN, ["ts"], {"workers": 0}, "workers.*got 0"),
        (HIDDEN, ["ts"], {"seed": 3}, "mean 'seeds'"),
        (HIDDEN, ["ts"], {"env_kwargs": "eps"}, "must be a dict"),
        (HIDDEN, ["ts"], {"eps": 0.1}, "env_kwargs"),
    ],
)
def test_compare_options(env, agents, options, message):
    with pytest.raises(InputError, match=message):
        fbg_agents.compare(env, agents, **options)


def test_a_graph_function_cannot_break_its_promises():
    loopless = FeedbackGraph(np.zeros((10, 10)), self_loops="as-given")
    for graph, message in (
        (loopless, "round 1 has no self-loop on arm 0"),
        (np.eye(3), "3 arms.*10"),
    ):
        with pytest.raises(InputError, match=message):
            gym.make(INFORMED, graph=lambda t, rng, graph=graph: graph).reset()


def test_predict_refuses_what_is_not_its_envs_observation():
    policy = fbg_agents.make("ucb-n", gym.make(HIDDEN))
    with pytest.raises(InputError, match=r"\(obs, info\)"):
        policy.predict(gym.make(HIDDEN).reset())
    with pytest.raises(InputError, match=r"10 arms.*\(3,\)"):
        policy.predict(gym.make(HIDDEN, n_arms=3).reset()[0])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Probabilistic", {"n_arms": 10_001}),
        ("Probabilistic", {"graph": "complete:10001", "p": 0.5}),
        ("Informed", {"graph": "complete:10001"}),
        ("FullInformation", {"n_arms": 10_001}),
        ("Unobservable", {"n_arms": 10_001}),
        ("Noisy", {"graph": "complete:10001", "weights": 0.5}),
        ("Gaussian", {"graph": "complete:10001", "sigma": 1}),
    ],
)
def test_a_limit_is_checked_before_a_graph_is_built(name, options, monkeypatch):
    monkeypatch.setattr(FeedbackGraph, "from_edges", lambda *_, **__: pytest.fail("It was built."))
    with pytest.raises(ValueError, match="the limit is 10,000 arms"):
        gym.make(f"FeedbackGraph-{name}-v0", **options)


@pytest.mark.parametrize("option", ["seeds", "checkpoints"])
def test_an_endless_range_is_refused_before_it_is_listed(option):
    with pytest.raises(ValueError, match=f"{option} has more than 10,000,000 entries"):
        fbg_agents.compare(HIDDEN, ["ucb-n"], **{option: range(1, 10**30)})
