"""``adversary=``, corrupted losses, and losses outside [0, 1]."""

import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from scipy import stats

import fbg_agents
from fbg_gym import InputError
from fbg_gym.losses import Adaptive, Normal, Oblivious
from support import HIDDEN, INFORMED

GUIDE = Path(__file__).parents[3] / "docs" / "own-problem.md"


def follower(t, actions, rng):
    """The last arm played becomes the hub, and loses 1."""
    last = actions[-1] if t > 1 else 0
    graph = np.zeros((3, 3))
    graph[last] = 1
    return np.arange(3) == last, graph


def test_the_informed_graph_is_chosen_before_the_action_and_with_the_losses():
    env = gym.make(INFORMED, adversary=follower, n_arms=3, horizon=4)
    observation, _ = env.reset(seed=0)
    hubs = []
    losses = []
    for arm in 2, 2, 1, 0:
        hubs.append(observation["graph"].reshape(3, 3).sum(axis=1).argmax())
        observation, reward, _, _, info = env.step(arm)
        losses.append(-reward)
    assert hubs == [0, 2, 2, 1]
    assert losses == [0, 1, 0, 0]
    assert info["regret"] == 1 - 1  # Arms 0 and 1 each lost once.
    facts = env.unwrapped.game.facts
    assert facts.self_loops
    assert not (facts.iid or facts.oblivious or facts.independent_graphs or facts.fixed_graph)


@pytest.mark.parametrize(
    "options",
    [
        {"adversary": follower, "means": [0.25, 0.5, 1]},
        {"losses": Adaptive(lambda *given: follower(*given)[0], means=[0.25, 0.5, 1])},
    ],
)
def test_corrupted_losses_are_scored_by_their_means_and_promise_nothing(options):
    env = gym.make(HIDDEN, horizon=3, **options)
    env.reset(seed=0)
    *_, info = [env.step(arm) for arm in (2, 1, 0)][-1]
    assert info["regret"] == 0.75 + 0.25
    assert env.unwrapped.episode.ledger.kind == "pseudo-regret"
    assert env.unwrapped.game.problem.iid is False


def seen_by_best_and_rest(env, rounds):
    """How often the best arm, and the others, are unseen, seen as 0 and seen as 1.

    There is a row for playing the best arm, and one for playing another.
    """
    env.reset(seed=0)
    best = env.unwrapped.episode.losses.means.argmin()
    k = env.action_space.n
    counts = np.zeros((2, k, 3))
    for t in range(rounds):
        observation, *_ = env.step((best + t % 2) % k)
        outcomes = observation["observed"] + observation["losses"].astype(int)
        counts[t % 2, np.arange(k), np.roll(outcomes, -best)] += 1
    return np.array([counts[0, 0], counts[1, 0], counts[1, 1], counts[:, 2:].sum(axis=(0, 1))])


@pytest.mark.slow
def test_the_guides_lower_bound_has_the_law_of_the_built_in_one():
    blocks = re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    assert max(block.count("\n") for block in blocks) < 25
    names = {}
    exec(next(block for block in blocks if "def masking" in block), names)
    rounds = 20_000
    k = names["K"]
    eps = names["EPS"]
    mine = gym.make(HIDDEN, adversary=names["masking"], means=names["MEANS"], horizon=rounds)
    ours = gym.make("FeedbackGraph-HiddenLowerBound-v0", n_arms=k, eps=eps, horizon=rounds)
    side = [2 * eps, 1 / 2 - eps, 1 / 2 - eps]  # From another arm, the best looks like the rest.
    laws = [[0, 1 / 2 + eps, 1 / 2 - eps], side, [0, 1 / 2, 1 / 2], side]
    for env in mine, ours:
        for counts, law in zip(seen_by_best_and_rest(env, rounds), laws, strict=True):
            error = 4 * np.sqrt(0.25 / counts.sum())
            assert counts / counts.sum() == pytest.approx(law, abs=error)


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ((np.zeros(2), np.eye(3)), "2 losses in round 3"),
        ((np.zeros(3), np.eye(4)), "round 3 has 4 arms"),
        (([0, np.nan, 0], np.eye(3)), "round 3 .* nan at arm 1"),
        ((np.zeros(3), np.full((3, 3), np.nan)), "graph of round 3 .* nan"),
        ((np.eye(3), np.zeros(3)), "graph of round 3"),
        (np.zeros(3), r"Round 3 needs the pair \(losses, graph\)"),
    ],
)
def test_a_bad_round_is_refused_with_the_function_and_the_round(late, message):
    def rival(t, actions, rng):
        return late if t == 3 else (np.zeros(3), np.eye(3))

    env = gym.make(HIDDEN, adversary=rival, n_arms=3)
    env.reset(seed=0)
    env.step(0)
    env.step(0)
    with pytest.raises(InputError, match=f"{message}.* the adversary rival"):
        env.step(0)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Hidden", {"means": [0.5]}, "goes with adversary="),
        ("Hidden", {"adversary": follower, "graph": "star"}, "leave graph= out"),
        ("Hidden", {"adversary": follower, "instance": dict}, "leave instance= out"),
        ("Hidden", {"adversary": lambda t, rng: 0}, r"must take \(t, actions, rng\)"),
        ("Star", {"adversary": follower}, "Star problem sets"),
        ("Probabilistic", {"adversary": follower}, "Probabilistic problem sets"),
        ("Sleeping", {"losses": "normal"}, r"needs losses in \[0, 1\]"),
        ("Noisy", {"losses": "normal"}, r"needs losses in \[0, 1\]"),
        ("Routing", {"losses": "normal"}, r"needs losses in \[0, 1\]"),
        ("Hidden", {"losses": "normal:sigma=0"}, "sigma must be"),
        ("Hidden", {"losses": "normal:0,nan"}, "finite, got nan at arm 1"),
    ],
)
def test_options_that_do_not_go_together_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        gym.make(f"FeedbackGraph-{name}-v0", **options)


def test_normal_losses_have_their_law_and_tell_their_variance():
    env = gym.make(INFORMED, graph="star:3", losses=Normal([-50, 0, 7], sigma=3))
    env = gym.make(EnvSpec.from_json(env.spec.to_json()))
    game = env.unwrapped.game
    rows = game.run(0).losses.rows(1, 4000)
    assert stats.kstest(((rows - [-50, 0, 7]) / 3).ravel(), "norm").pvalue > 0.001
    assert np.abs(np.corrcoef(rows.T) - np.eye(3)).max() < 0.06
    assert game.problem.variance == 9
    assert not game.problem.unit_losses


@pytest.mark.parametrize("observation", ["round", "stats", "graph"])
@pytest.mark.parametrize(
    "losses", ["normal:sigma=9", Oblivious(lambda t, rng: rng.standard_cauchy(3), bounded=False)]
)
def test_unbounded_losses_fit_the_space_and_refuse_agents_that_need_bounds(losses, observation):
    env = gym.make(INFORMED, graph="complete:3", losses=losses, observation=observation)
    env.reset(seed=0)
    steps = [env.step(0) for _ in range(20)]
    assert all(step[0] in env.observation_space for step in steps)
    assert max(step[1] for step in steps) > 0
    with pytest.raises(InputError, match=r"needs losses in \[0, 1\]"):
        fbg_agents.compare(env, ["exp3-set"])
