"""``observation="graph"``, and the observers of losses that can leave [0, 1]."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from fbg_gym import InputError
from fbg_gym.envs.observations import make_observer
from fbg_gym.losses import Bernoulli
from fbg_gym.records import Feedback
from support import HIDDEN, INFORMED, UNINFORMED


def episode(env, arms, seed=0):
    return [env.reset(seed=seed)[0], *(env.step(arm)[0] for arm in arms)]


@pytest.mark.parametrize("env_id", [INFORMED, UNINFORMED, HIDDEN])
def test_it_holds_what_the_flat_statistics_hold(env_id):
    options = {"graph": "erdos-renyi:6,p=0.3", "horizon": 12}
    arms = np.random.default_rng(0).integers(6, size=12)
    env = gym.make(env_id, observation="graph", **options)
    flats = episode(gym.make(env_id, observation="stats", **options), arms)
    assert type(env.observation_space) is gym.spaces.Graph
    for obs, flat in zip(episode(env, arms), flats, strict=True):
        assert obs in env.observation_space
        np.testing.assert_array_equal(obs.nodes[:, :3].T.ravel(), flat[:18])
        np.testing.assert_array_equal(obs.nodes[:, 3], flat[18])
        np.testing.assert_array_equal(obs.edge_links, np.argwhere(flat[19:].reshape(-1, 6)))
        np.testing.assert_array_equal(obs.edges, np.ones((len(obs.edge_links), 1)))


@pytest.mark.parametrize("env_id", [INFORMED, UNINFORMED, HIDDEN])
def test_gymnasiums_checker_passes(env_id):
    check_env(gym.make(env_id, observation="graph").unwrapped, skip_render_check=True)


def test_a_hidden_graph_and_unrevealed_losses_leave_no_trace():
    twins = [
        {"graph": [[1, 1, 0], [1, 1, 0], [0, 0, 1]], "losses": Bernoulli([0.4, 0.6, 0.1])},
        {"graph": [[1, 1, 0], [0, 1, 1], [1, 1, 1]], "losses": Bernoulli([0.4, 0.6, 0.9])},
    ]
    singles = [episode(gym.make(HIDDEN, observation="graph", **twin), [0] * 9) for twin in twins]
    assert data_equivalence(*singles, exact=True)
    vectors = [gym.make_vec(HIDDEN, 2, observation="graph", **twin) for twin in twins]
    assert data_equivalence(*(episode(envs, [[0, 0]] * 9) for envs in vectors), exact=True)


@pytest.mark.parametrize(
    ("env_id", "counts"), [(INFORMED, [3, 9, 6, 0]), (UNINFORMED, [0, 3, 9, 6])]
)
def test_a_graph_is_shown_no_sooner_than_the_mode_says(env_id, counts):
    env = gym.make(env_id, graph=[np.eye(3), np.ones((3, 3)), np.tri(3)], observation="graph")
    assert [len(obs.edge_links) for obs in episode(env, [0, 0, 0])] == counts


def test_graph_in_obs_leaves_the_edges_out():
    env = gym.make(INFORMED, graph="star:4", observation="graph", graph_in_obs=False)
    assert env.reset(seed=0)[0].edge_links.shape == (0, 2)


def test_masks_of_arms_become_columns():
    env = gym.make("FeedbackGraph-Sleeping-v0", observation="graph", switching_cost=0.5)
    obs = episode(env, [3])[-1]
    assert obs in env.observation_space
    np.testing.assert_array_equal(obs.nodes[:, 4], env.unwrapped.action_masks())
    np.testing.assert_array_equal(obs.nodes[:, 5], np.arange(10) == 3)


@pytest.mark.parametrize(("name", "field"), [("Contextual", "features"), ("Noisy", "readings")])
def test_a_setting_whose_fields_do_not_fit_is_refused(name, field):
    with pytest.raises(InputError, match=f"no place for this setting's '{field}'"):
        gym.make(f"FeedbackGraph-{name}-v0", observation="graph")


def test_unbounded_losses_by_hand():
    feedback = Feedback(1, 0, np.array([0], np.int32), np.array([-3.5]))
    stats = make_observer("stats", 2, 4, False, (-9, 9))
    assert stats.observe(feedback, None) == pytest.approx([-1.5, 0.5, 2**-0.5, 1, 0.25])
    graph = make_observer("graph", 2, 4, False, (-9, 9))
    nodes = graph.observe(feedback, None).nodes
    np.testing.assert_allclose(nodes, [[-1.5, 2**-0.5, 0.25], [0.5, 1, 0.25]])
    for name in ("round", "stats", "graph"):
        observer = make_observer(name, 2, 4, False, (-9, -1))
        assert observer.observe(feedback, None) in observer.space
