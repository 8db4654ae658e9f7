"""Loss processes, and the regret that goes with each."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
import scipy.stats

import fbg_agents
from fbg_gym.losses import Adaptive, Bernoulli, Beta, Correlated, Oblivious, Piecewise, Table
from support import HIDDEN, loss_rows, rounds

MEANS = [0.0, 0.2, 0.5, 0.9, 1.0]


def final_regret(losses, policy, **options):
    *_, (_, _, _, info) = rounds(gym.make(HIDDEN, losses=losses, **options), 0, policy)
    return info["regret"]


@pytest.mark.parametrize("process", [Bernoulli, Beta, Correlated])
def test_losses_have_their_means_and_no_memory(process):
    rows = loss_rows(process(MEANS), 4000)
    assert rows.mean(axis=0) == pytest.approx(MEANS, abs=0.03)
    assert np.corrcoef(rows[1:, 2], rows[:-1, 2])[0, 1] == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize("concentration", [1, 10])
def test_beta_losses_follow_the_beta_distribution(concentration):
    sample = loss_rows(Beta([0.3], concentration=concentration), 3000)[:, 0]
    law = scipy.stats.beta(0.3 * concentration, 0.7 * concentration)
    assert scipy.stats.kstest(sample, law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("rho", [0, 0.5, 1])
def test_correlation_follows_sheppards_formula(rho):
    rows = loss_rows(Correlated([0.5, 0.5], rho=rho), 4000)
    assert np.corrcoef(rows.T)[0, 1] == pytest.approx(2 * np.arcsin(rho) / np.pi, abs=0.06)


def test_string_forms_equal_the_classes():
    assert (loss_rows("bernoulli:0.3,0.6", 50) == loss_rows(Bernoulli([0.3, 0.6]), 50)).all()
    assert (loss_rows("beta:concentration=9", 50) == loss_rows(Beta(concentration=9), 50)).all()


def test_reset_redraws_the_means_unless_the_instance_is_pinned():
    free = [loss_rows("bernoulli:gap=1,base=1", 1, seed)[0].argmin() for seed in range(8)]
    assert len(set(free)) > 1
    first, second = (loss_rows("bernoulli", 3000, seed, instance_seed=1) for seed in (0, 1))
    assert first.mean(axis=0) == pytest.approx(second.mean(axis=0), abs=0.06)
    assert (first != second).any()


def test_losses_do_not_depend_on_the_graph_or_the_actions():
    rows = loss_rows("beta", 50)
    for row, (action, obs, reward, _) in zip(
        rows, rounds(gym.make(HIDDEN, losses="beta", horizon=50), 0), strict=True
    ):
        assert (obs["losses"] == row * obs["observed"]).all()
        assert reward == -float(row[action])


def test_the_best_arm_has_pseudo_regret_of_exactly_zero():
    assert final_regret(Bernoulli([0.7, 0.1, 0.3]), lambda t: 1) == 0
    assert final_regret(Bernoulli([0.7, 0.1, 0.3]), lambda t: 2) == pytest.approx(200)


def test_following_a_change_gives_negative_regret_and_the_comparator_is_named():
    losses = Piecewise([[0, 1], [1, 0]], changes=[4])
    assert loss_rows(losses, 6)[:, 0].tolist() == [0, 0, 0, 0, 1, 1]
    assert final_regret(losses, lambda t: int(t > 4), horizon=10) == -4
    results = fbg_agents.compare(HIDDEN, ["uniform"], losses=losses, seeds=2)
    assert "pseudo-regret against the best fixed arm" in str(results)


def test_a_replayed_table_is_scored_against_the_best_arm_up_to_each_round():
    table = np.random.default_rng(0).random((30, 4), np.float32)
    env = gym.make(HIDDEN, losses=table, oracle_info=True)
    actions, regrets = zip(*[(a, info["regret"]) for a, _, _, info in rounds(env, 0)], strict=True)
    paid = np.cumsum(table[np.arange(30), actions], dtype=float)
    assert regrets == pytest.approx(paid - table.cumsum(axis=0, dtype=float).min(axis=1))


def test_an_iid_table_draws_whole_rows():
    rows = loss_rows(Table([[0, 1], [1, 0], [1, 0]], order="iid"), 3000)
    assert (rows.sum(axis=1) == 1).all()
    assert rows[:, 0].mean() == pytest.approx(2 / 3, abs=0.035)


def test_a_table_and_a_graph_are_matched_by_name():
    table = Table([[0.25, 0.5, 0.75]], labels=["c", "a", "b"])
    env = gym.make(HIDDEN, graph=nx.complete_graph("abc"), losses=table)
    assert next(rounds(env, 0))[1]["losses"].tolist() == [0.5, 0.75, 0.25]
    with pytest.raises(ValueError, match=r"Only in the graph: 'd'.*table: 'c'"):
        gym.make(HIDDEN, graph=nx.complete_graph("abd"), losses=table)


def test_an_oblivious_adversary_counts_rounds_from_one():
    rows = loss_rows(lambda t, rng: [t / 4, rng.random()], 4, n_arms=2)
    assert rows[:, 0].tolist() == [0.25, 0.5, 0.75, 1]
    assert (rows == loss_rows(Oblivious(lambda t, rng: [t / 4, rng.random()], n_arms=2), 4)).all()


def test_an_adaptive_adversary_sees_earlier_actions_only():
    def punish_the_last_arm(t, actions, rng):
        assert len(actions) == t - 1
        return np.eye(2)[actions[-1]] if t > 1 else [0, 0]

    adversary = Adaptive(punish_the_last_arm, n_arms=2)
    assert final_regret(adversary, lambda t: 0, horizon=10) == 9
    assert final_regret(adversary, lambda t: t % 2, horizon=11) == -5


def test_a_stateful_adversary_starts_afresh_in_every_episode_and_env():
    class Counter:
        calls = 0

        def __call__(self, t, rng):
            self.calls += 1
            return [self.calls / 4]

    counter = Counter()
    env = gym.make(HIDDEN, losses=counter, n_arms=1, horizon=2)
    for _ in range(2):
        assert [reward for _, _, reward, _ in rounds(env, 0)] == [-0.25, -0.5]
    assert counter.calls == 0


@pytest.mark.parametrize("bad", [np.nan, -1, 7])
def test_a_bad_loss_is_refused_with_its_round_and_arm(bad):
    table = np.zeros((5, 3))
    table[3, 2] = bad
    with pytest.raises(ValueError, match=f"{bad:g} at round 4, arm 2"):
        gym.make(HIDDEN, losses=table)
    with pytest.raises(ValueError, match=f"round 4 .*{bad:g} at arm 2"):
        fbg_agents.compare(HIDDEN, ["ts"], losses=lambda t, rng: table[t - 1], n_arms=3, seeds=1)
