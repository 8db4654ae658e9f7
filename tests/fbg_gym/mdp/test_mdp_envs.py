"""The MDPs' values and samples, their graphs, and what the envs refuse."""

import itertools

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

from fbg_gym import InputError
from fbg_gym.graphs import FeedbackGraph, mas_number
from fbg_gym.mdp import TabularMDP
from support import rounds

INVENTORY, TABULAR = "FeedbackGraph-Inventory-v0", "FeedbackGraph-TabularMDP-v0"
RNG = np.random.default_rng(0)
OWN = {"transitions": RNG.dirichlet(np.ones(3), (3, 2)), "losses": RNG.random((3, 2, 3))}


def started(env_id, seed=0, **options):
    env = gym.make(env_id, **options).unwrapped
    env.reset(seed=seed)
    return env


def stacked(env, key, policy=None):
    return np.array([obs[key] for _, obs, _, _ in rounds(env, 0, policy)])


def by_paths(mdp, policy, state, step=0):
    if step == mdp.episode_length:
        return 0.0
    action = policy[step][state]
    return sum(
        chance * (mdp.losses[state, action, after] + by_paths(mdp, policy, after, step + 1))
        for after, chance in enumerate(mdp.transitions[state, action])
    )


def test_values_equal_a_sum_over_paths_and_the_optimum_is_the_least_of_all_policies():
    mdp = TabularMDP(**OWN, episode_length=3, start=[0.25, 0, 0.75])
    policies = np.reshape(list(itertools.product(range(2), repeat=9)), (-1, 3, 3))
    values = [0.25 * by_paths(mdp, p, 0) + 0.75 * by_paths(mdp, p, 2) for p in policies]
    assert [mdp.evaluate(policy) for policy in policies] == pytest.approx(values, abs=1e-12)
    assert mdp.optimal_value == pytest.approx(min(values), abs=1e-12)
    assert mdp.evaluate(np.full((3, 3, 2), 0.5)) == pytest.approx(np.mean(values), abs=1e-12)


def test_the_inventory_s_optimal_value_which_myopic_orders_miss():
    mdp = started(INVENTORY).mdp
    assert mdp.optimal_value == pytest.approx(2.485240, abs=5e-7)
    myopic = np.tile(mdp.mean_losses.argmin(axis=1), (5, 1))
    assert mdp.evaluate(myopic) > mdp.optimal_value + 0.01


@pytest.mark.parametrize(("graph", "mas"), [("empty", 36), ("censored", 6), ("complete", 1)])
def test_the_inventory_s_mas_numbers(graph, mas):
    found = mas_number(started(INVENTORY, graph=graph, reveal="informed").disclosed_graph)
    assert (found.lower, found.upper) == (mas, mas)


@pytest.mark.parametrize("n", [5, 12])
def test_censored_samples_are_just_what_the_sales_imply(n):
    env = gym.make(INVENTORY, capacity=n, episodes=40)
    stock, order = np.divmod(np.arange((n + 1) ** 2), n + 1)
    level, state = np.maximum(stock, order), 0
    for t, (action, obs, reward, _) in enumerate(rounds(env, 0), 1):
        own = state * (n + 1) + action
        seen = level <= level[own]
        sold = np.minimum(level, level[own] - obs["next_states"][own])
        losses = (0.3 * (level - stock) + 0.1 * (level - sold) + n - sold) / (1.4 * n)
        assert np.flatnonzero(obs["played"]).tolist() == [own]
        assert np.array_equal(obs["observed"], seen)
        assert np.array_equal(obs["next_states"], (level - sold) * seen)
        assert obs["losses"] == pytest.approx(losses * seen, abs=1e-7)
        assert reward == -obs["losses"][own]
        state = obs["next_states"][own] if t % 5 else 0
        assert (obs["state"].argmax(), obs["step"].argmax()) == (state, t % 5)


@pytest.mark.parametrize("shared", [False, True])
def test_samples_follow_each_pair_s_law(shared):
    env = gym.make(
        TABULAR, graph="complete", bernoulli=True, shared_noise=shared, horizon=3000, **OWN
    )
    seen = [(obs["next_states"], obs["losses"]) for _, obs, _, _ in rounds(env, 0, lambda t: t % 2)]
    after, losses = map(np.array, zip(*seen, strict=True))
    hits, margin = after[:, :, None] == np.arange(3), 4 * 0.5 / 3000**0.5
    joint = OWN["transitions"] * OWN["losses"]
    assert set(losses.ravel()) == {0, 1}
    assert hits.mean(axis=0) == pytest.approx(OWN["transitions"].reshape(6, 3), abs=margin)
    assert (hits * losses[..., None]).mean(0) == pytest.approx(joint.reshape(6, 3), abs=margin)
    assert (np.corrcoef(after.T)[0, 1] > 2 * margin) == shared


def test_the_graph_and_the_actions_change_no_sample():
    full = stacked(gym.make(TABULAR, graph="complete", horizon=50), "losses", lambda t: 0)
    env = gym.make(TABULAR, graph="same-action", horizon=50)
    assert np.array_equal(stacked(env, "losses"), full * stacked(env, "observed"))


def test_episodes_start_from_the_start_distribution():
    env = gym.make(TABULAR, start=[0.25, 0, 0.75], episode_length=2, episodes=1000, **OWN)
    starts = stacked(env, "state")[1::2].mean(axis=0)
    assert starts == pytest.approx([0.25, 0, 0.75], abs=0.055)  # 4 sigma.
    assert starts[1] == 0


def test_instance_seed_pins_the_random_mdp_and_not_the_noise():
    assert started(TABULAR, 0).mdp.optimal_value != started(TABULAR, 1).mdp.optimal_value
    first, second = (started(TABULAR, seed, instance_seed=3) for seed in (0, 1))
    assert np.array_equal(first.mdp.transitions, second.mdp.transitions)
    assert any(first.step(0)[1] != second.step(0)[1] for _ in range(50))


def test_nodes_are_matched_to_pairs_by_name_or_number_in_any_order(tmp_path):
    expected = np.eye(6, dtype=np.int8)
    expected[5, 2] = 1
    numbered = nx.DiGraph([(5, 2)])
    numbered.add_nodes_from(range(6))
    path = tmp_path / "graph.csv"
    path.write_text("source,target\n5,2\n" + "".join(f"{i},{i}\n" for i in range(6)))
    named, saved = nx.DiGraph([((2, 1), (1, 0))]), tmp_path / "graph.graphml"
    nx.write_graphml(named, saved)
    for graph in (named, saved, numbered, expected, f"{path}:directed=true"):
        obs, _ = gym.make(TABULAR, graph=graph, reveal="informed", **OWN).reset()
        assert np.array_equal(obs["graph"].reshape(6, 6), expected)


def test_a_hidden_graph_is_told_to_nobody():
    env = started(INVENTORY)
    assert env.disclosed_graph is None
    assert env.game.problem == started(INVENTORY, graph="complete").game.problem
    assert "graph" not in env.observation_space.spaces


def test_arrays_are_copied_and_may_be_lists_or_files(tmp_path):
    np.save(tmp_path / "p.npy", OWN["transitions"])
    losses = OWN["losses"].copy()
    envs = [
        started(TABULAR, transitions=str(tmp_path / "p.npy"), losses=losses),
        started(TABULAR, transitions=OWN["transitions"].tolist(), losses=losses.tolist()),
    ]
    losses[:] = 0
    assert np.array_equal(*(stacked(env, "losses") for env in envs))


def test_horizon_counts_steps_and_a_cut_episode_is_noted():
    assert started(INVENTORY, episodes=7).game.horizon == 35
    assert started(INVENTORY, horizon=35).game.notes == ()
    assert "after 2 of its 5" in started(INVENTORY, horizon=37).game.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transitions": OWN["transitions"].swapaxes(0, 1)}, "swapaxes"),
        ({"transitions": OWN["transitions"] / 2}, r"transitions\[0, 0\] sums to 0.5"),
        ({"transitions": [[[1], [1, 0]]]}, "different lengths"),
        ({"transitions": "absent.npy"}, "Cannot read transitions"),
        ({"transitions": __file__}, "not a .npy file"),
        ({"transitions": None}, "transitions is missing"),
        ({"losses": [[0, 0], [0, np.nan], [0, 0]]}, r"losses\[1, 1\] is nan"),
        ({"losses": -OWN["losses"]}, "1 - rewards"),
        ({"losses": np.zeros((2, 3))}, r"call for \(3, 2\)"),
        ({"start": 3}, "from 0 to 2"),
        ({"start": [0.5, 0.5]}, "3 probabilities"),
        ({"n_states": 4}, "transitions have 3"),
        ({"episode_length": 10**9}, "the limit is"),
        ({"horizon": 10, "episodes": 10}, "not both"),
        ({"reveal": "uninformed"}, "hidden, informed"),
        ({"observation": "stats"}, "only observation='round'"),
        ({"graph": "same-stat"}, "Did you mean 'same-state'"),
        ({"graph": "empty:6"}, "takes no options"),
        ({"graph": "erdos-renyi"}, "one fixed graph"),
        ({"graph": np.eye(3)}, "make 6 pairs"),
        ({"graph": nx.path_graph(range(1, 7))}, "node 6 is no pair"),
        ({"graph": nx.Graph([((0, 0), (0, 2))])}, r"node \(0, 2\)"),
        ({"graph": FeedbackGraph(1 - np.eye(6), self_loops="as-given")}, "no self-loop"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(TABULAR, **{**OWN, **options})


def test_make_vec_falls_back_to_single_envs():
    envs = gym.make_vec(INVENTORY, 2, episodes=1)
    assert isinstance(envs, SyncVectorEnv)
    envs.reset(seed=3)
    infos = [envs.step(np.array([1, 1]))[4] for _ in range(5)]
    alone = list(rounds(gym.make(INVENTORY, episodes=1), 4, lambda t: 1))
    assert infos[-1]["regret"][1] == alone[-1][3]["regret"]


def test_text_shows_the_revealed_samples_alone():
    env = started(INVENTORY, render_mode="ansi")
    assert "before its first step" in env.render()
    obs, reward, *_ = env.step(2)
    table = "".join(line for line in env.render().splitlines() if line.lstrip().startswith("state"))
    assert table.count(">") == obs["observed"].sum() == 9
    assert f"[{-reward:.2f}>{obs['state'].argmax()}]" in table


def test_frames_keep_their_size_and_follow_the_play():
    env = started(INVENTORY, render_mode="rgb_array")
    first = env.render()
    env.step(2)
    second = env.render()
    assert first.shape == second.shape == (480, 800, 3)
    assert (first != second).any(axis=2).mean() > 0.1


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize("view", ["learner", "teacher"])
def test_only_the_teacher_s_view_depends_on_what_was_not_revealed(mode, view):
    frames = []
    for unseen in (0, 1):
        arrays = {"transitions": np.ones((1, 2, 1)), "losses": [[0.5, unseen]]}
        env = started(TABULAR, render_mode=mode, view=view, **arrays)
        env.step(0)
        frames.append(env.render())
    assert np.array_equal(*frames) == (view == "learner")


def test_the_human_mode_shows_every_step_by_itself(capsys):
    env = started(INVENTORY, render_mode="human")
    env.step(1)
    env.close()
    assert capsys.readouterr().out.count("Episode 1 of 200") == 2


def test_reset_refuses_options_that_it_would_not_obey():
    env = gym.make("FeedbackGraph-Inventory-v0")
    env.reset(options={"minari_autoseed": False})
    with pytest.raises(InputError, match="reset cannot set 'graph'"):
        env.reset(options={"graph": "complete"})
