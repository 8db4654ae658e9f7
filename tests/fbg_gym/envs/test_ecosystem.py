"""What Gymnasium's tools, and the libraries built on it, take for granted."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence

import fbg_gym
from fbg_gym import losses
from fbg_gym.envs.registry import problem_ids
from fbg_gym.graphs import FeedbackGraph, GraphSequence
from fbg_gym.wrappers import FlatObservation, RegretReward

HIDDEN = "FeedbackGraph-Hidden-v0"


@pytest.mark.parametrize("env_id", fbg_gym.env_ids())
def test_an_unknown_keyword_is_pythons_own_error_too(env_id):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frame_skip'") as caught:
        gym.make(env_id, frame_skip=4)
    assert isinstance(caught.value, fbg_gym.InputError)


@pytest.mark.parametrize("limit", [None, 2])
def test_regret_reward_pays_nothing_for_a_step_that_only_resets(limit):
    options = {"losses": "bernoulli:0.25,0.75", "horizon": 2 if limit is None else 9}
    env = RegretReward(gym.wrappers.Autoreset(gym.make(HIDDEN, max_episode_steps=limit, **options)))
    env.reset(seed=0)
    assert [env.step(1)[1] for _ in range(6)] == [-0.5, -0.5, 0] * 2


def test_a_native_vector_env_shows_its_seeds_and_generators():
    both = [gym.make_vec(HIDDEN, 3, mode) for mode in ("vector_entry_point", "sync")]
    assert len(set(both[0].np_random_seed)) == 3
    for envs in both:
        envs.reset(seed=5)
        envs.reset(seed=[None, 40, None])
        assert envs.np_random_seed == (5, 40, 7)
    native, plain = ([rng.random() for rng in envs.np_random] for envs in both)
    assert native == plain


TABLE = np.random.default_rng(0).random((6, 3))
CHAIN = nx.DiGraph([("c", "a"), ("a", "b")])
STAY_OR_LEAVE = np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Informed", {"graph": nx.path_graph(3), "losses": losses.Bernoulli([0.3, 0.6, 0.6])}),
        ("Informed", {"graph": nx.grid_2d_graph(2, 2), "losses": losses.Beta(gap=0.2, base=0.7)}),
        ("Informed", {"graph": CHAIN, "losses": pd.DataFrame(TABLE, columns=["a", "b", "c"])}),
        ("Hidden", {"graph": CHAIN, "losses": losses.Correlated(pd.Series(TABLE[0], [*"abc"]))}),
        (
            "Informed",
            {"graph": FeedbackGraph(1 - np.eye(3), self_loops="as-given"), "losses": TABLE},
        ),
        ("Uninformed", {"graph": GraphSequence([np.eye(3), np.ones((3, 3))], cycle=True)}),
        ("Informed", {"graph": scipy.sparse.csr_array(np.tri(3)), "instance_seed": np.int64(3)}),
        ("Hidden", {"losses": losses.Table(TABLE, labels="xyz", order="iid")}),
        ("Hidden", {"losses": losses.Piecewise(segments=3)}),
        ("Hidden", {"losses": losses.table.Log([*"yxyyxx"], TABLE[:, 0])}),
        ("Pricing", {"prices": (0.25, 0.5), "valuations": TABLE[:, 0]}),
        ("Gaussian", {"sigma": np.array([[1, np.inf], [2, 1]])}),
        (
            "TabularMDP",
            {"transitions": STAY_OR_LEAVE, "losses": TABLE[:2, :2], "episode_length": 3},
        ),
    ],
)
def test_a_spec_survives_json_whatever_data_it_holds(name, options):
    env = FlatObservation(gym.make(f"FeedbackGraph-{name}-v0", horizon=6, **options))
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.spec.to_json() == env.spec.to_json()
    assert list(again.unwrapped.game.labels) == list(env.unwrapped.game.labels)
    assert data_equivalence(env.reset(seed=1), again.reset(seed=1), exact=True)
    for t in range(6):
        assert data_equivalence(env.step(t % 2), again.step(t % 2), exact=True)


def test_a_plain_spec_is_gymnasiums_own_and_a_function_has_no_json():
    spec = gym.make(HIDDEN, graph="star:3").spec
    assert EnvSpec.from_json(spec.to_json()) == spec
    with pytest.raises(TypeError, match="not JSON serializable"):
        gym.make(HIDDEN, losses=lambda t, rng: rng.random(10)).spec.to_json()


@pytest.mark.parametrize("env_id", problem_ids())
def test_the_vector_env_of_every_id_plays_its_game(env_id):
    both = [gym.make_vec(env_id, 2, mode) for mode in ("vector_entry_point", "sync")]
    assert data_equivalence(*(dict(envs.reset(seed=0)[0]) for envs in both), exact=True)
    for t in range(4):
        native, plain = (envs.step(np.array([t % 2, 1])) for envs in both)
        assert data_equivalence(
            [dict(native[0]), native[1]], [dict(plain[0]), plain[1]], exact=True
        )
