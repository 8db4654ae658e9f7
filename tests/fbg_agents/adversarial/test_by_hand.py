"""Rounds worked by hand on directed graphs of three arms."""

from math import exp, log, sqrt

import numpy as np
import pytest

from driving import LOOPLESS_SINK, PATH, WEAK, Driven, same, softmin, tsallis

LOSSES = [0.5, 0.25, 1.0]
THIRDS = np.full(3, 1 / 3)
CYCLE = [[1, 1, 0], [0, 1, 1], [1, 0, 1]]
FORK = [[1, 1, 0], [0, 1, 0], [0, 0, 1]]


@pytest.mark.slow
def test_expban():
    run = Driven("expban", [[1, 0, 1], [0, 1, 0], [1, 1, 1]])  # Cliques {0, 2} and {1}.
    same(run.play(2, LOSSES), [1 / 4, 1 / 2, 1 / 4])
    outer = softmin([sqrt(log(2) / 4) * 1.0 / (1 / 2), 0])
    inner = softmin([2 * sqrt(log(2) / 2) * 0.5, 2 * sqrt(log(2) / 2) * 1.0])
    same(run.p, [outer[0] * inner[0], outer[1], outer[0] * inner[1]])

    run.play(1, LOSSES)  # The first clique's Hedge does not count this round.
    outer = softmin(sqrt(log(2) / 6) * np.array([2, 0.25 / outer[1]]))
    same(run.p, [outer[0] * inner[0], outer[1], outer[0] * inner[1]])


@pytest.mark.slow
def test_exp3_set_with_a_fixed_share():
    run = Driven("exp3-set:share=0.1", PATH)
    eta = sqrt(2 * (log(3) + 100 * (0.1 * log(30) - log(0.9))) / (3 * 100))
    run.play(0, LOSSES)
    p = 0.9 * softmin(eta * np.array([1.5, 0.375, 0])) + 0.1 / 3
    same(run.p, p)

    run.play(2, LOSSES)
    v = p * np.exp([0, 0, -eta / (p[1] + p[2])])
    same(run.p, 0.9 * v / v.sum() + 0.1 / 3)


@pytest.mark.slow
def test_elp():
    run = Driven("elp", FORK)  # Only x = (1, 0, 1) is optimal.
    eta = sqrt(log(3) / (3 * 3 * 100))
    gamma, s = 2 * eta, np.array([0.5, 0, 0.5])
    p = (1 - gamma) / 3 + gamma * s
    same(run.play(0, LOSSES), p)
    gains = np.array([0.5 / p[0], 0.75 / (p[0] + p[1]), 0])
    same(run.p, (1 - gamma) * softmin(-eta * gains) + gamma * s)


def test_elp_p():
    run = Driven("elp-p:delta=0.1", FORK, horizon=1000)
    k = log(150)
    eta = sqrt(sqrt(k * log(3)) / (6 * 3 * 1000))
    b = 2 * eta * sqrt(k / log(3))
    gamma, s = (1 + b) * eta * 2, np.array([0.5, 0, 0.5])
    p = (1 - gamma) / 3 + gamma * s
    same(run.play(0, LOSSES), p)
    gains = np.array([(0.5 + b) / p[0], (0.75 + b) / (p[0] + p[1]), b / p[2]])
    same(run.p, (1 - gamma) * softmin(-eta * gains) + gamma * s)


@pytest.mark.slow
def test_exp3_dom():
    run = Driven("exp3-dom", FORK)  # D = {0, 2}, so b = 1; 2^r = 16 is the first above 8 ln 3.
    gamma = sqrt(2 * log(3) / 16)
    s = np.array([0.5, 0, 0.5])
    p = (1 - gamma) / 3 + gamma * s
    same(run.play(0, LOSSES), p)
    z = gamma / 2 * np.array([0.5 / p[0], 0.25 / (p[0] + p[1]), 0])
    same(run.p, (1 - gamma) * softmin(z) + gamma * s)
    same(run.agent.spent, [0, 1 + (2 + p[1] / (p[0] + p[1])) / 4])


def test_exp3_g_with_all_self_loops():
    run = Driven("exp3-g", PATH)
    gamma = 1 / sqrt(2 * 100)
    same(run.play(0, LOSSES), THIRDS)
    same(run.p, (1 - gamma) * softmin(2 * gamma * np.array([1.5, 0.375, 0])) + gamma / 3)


def test_exp3_g_explores_more_where_a_strong_graph_lacks_a_self_loop():
    run = Driven("exp3-g", LOOPLESS_SINK)
    eta = 2 / sqrt(100)
    run.play(0, LOSSES)
    same(run.p, (1 - 2 * eta) * softmin(eta * np.array([0.75, 0, 1.5])) + 2 * eta / 3)


def test_exp3_g_on_the_loopless_clique():
    run = Driven("exp3-g", "loopless-clique:3")
    eta = sqrt(log(3) / 200)
    run.play(0, LOSSES)
    same(run.p, (1 - 2 * eta) * softmin(eta * np.array([0, 0.375, 1.5])) + 2 * eta / 3)


def test_exp3_g_on_a_weak_graph():
    run = Driven("exp3-g", WEAK)
    gamma = (2 * log(3) / 100) ** (1 / 3)
    u = np.array([0.5, 0.5, 0])
    p = (1 - gamma) / 3 + gamma * u
    same(run.play(1, LOSSES), p)
    same(run.p, (1 - gamma) * softmin([0, 0, gamma**2 / 2 / p[1]]) + gamma * u)


def test_exp3_g_is_uniform_until_it_is_shown_the_graph():
    run = Driven("exp3-g", WEAK, reveal="uninformed")
    gamma = (2 * log(3) / 100) ** (1 / 3)
    same(run.play(1, LOSSES), THIRDS)
    same(run.p, (1 - gamma) * softmin([0, 0, gamma**2 / 2 * 3]) + gamma * np.array([0.5, 0.5, 0]))


def test_exp3_g_on_changing_weak_graphs():
    run = Driven("exp3-g:d=2", WEAK, fixed_graph=False)
    gamma = (2 * log(3) / 100) ** (1 / 3)
    p = (1 - gamma) / 3 + gamma * np.array([0.5, 0.5, 0])
    same(run.play(1, LOSSES), p)
    w = softmin([0, 0, gamma**2 / 2 / p[1]])
    same(run.play(0, [0, 0, 0], [[0, 0, 0], [0, 0, 0], [1, 1, 1]]), (1 - gamma) * w + [0, 0, gamma])
    same(run.play(0, LOSSES, PATH), (1 - gamma) * w + gamma / 3)


def test_exp3_g_fractional():
    run = Driven("exp3-g-fractional", [[0, 1, 0], [0, 0, 1], [1, 0, 0]], horizon=1000)  # f = 3.
    gamma = (3 * log(3) / 1000) ** (1 / 3)
    same(run.play(0, LOSSES), THIRDS)
    same(run.p, (1 - gamma) * softmin([0, gamma**2 / 3 * 0.75, 0]) + gamma / 3)


def test_exp3_ix():
    run = Driven("exp3-ix", PATH)
    gamma = sqrt(log(3) / 3)
    run.play(0, LOSSES)
    q = (1 / 3) / (1 / 3 + gamma) + 2 * (1 / 3) / (2 / 3 + gamma)
    estimates = np.array([0.5 / (1 / 3 + gamma), 0.25 / (2 / 3 + gamma), 0])
    same(run.p, softmin(sqrt(log(3) / (3 + q)) * estimates))


def test_exp3_ix_for_high_probability():
    run = Driven("exp3-ix:tuning=high-probability", PATH)
    eta = sqrt(log(3) / (400 * log(300)))
    run.play(0, LOSSES)
    same(run.p, softmin(eta * np.array([0.5 / (1 / 3 + eta / 2), 0.25 / (2 / 3 + eta / 2), 0])))


def test_exp3_ix_as_a_bandit():
    run = Driven("exp3-ix:tuning=bandit", PATH)
    eta = sqrt(2 * log(4) / 300)
    run.play(0, LOSSES)
    same(run.p, softmin([eta * 0.5 / (1 / 3 + eta / 2), 0, 0]))

    run = Driven("exp3-ix:tuning=bandit-anytime", PATH)
    run.play(0, LOSSES)
    same(run.p, softmin([sqrt(log(3) / 6) * 0.5 / (1 / 3 + sqrt(log(3) / 3) / 2), 0, 0]))


def test_exp3_res():
    run = Driven("exp3-res", CYCLE)
    run.play(0, LOSSES)
    waits = run.agent.L[:2] / LOSSES[:2]  # Random, but K - 1 = 2 at most.
    assert set(waits) <= {1, 2}
    estimates = np.array([0.5 * waits[0], 0.25 * waits[1], 0])
    same(run.p, softmin(sqrt(log(3) / (9 + (estimates**2).sum() / 3)) * estimates))


def test_exp3_res_told_r():
    run = Driven("exp3-res:r=0.25", PATH)  # o = 1/3 + 2/3 / 4 = 1/2.
    run.play(0, LOSSES)
    same(run.p, softmin(sqrt(log(3) / (9 + 1.25 / 3)) * np.array([1, 0.5, 0])))


def test_tsallis_inf():
    run = Driven("tsallis-inf", PATH)
    run.play(0, LOSSES)
    p = run.p  # p = 4 / (e (L - x))^2 with e = sqrt(2), so sqrt(2 / p) - L is the same for all.
    same(np.sqrt(2 / p) - [1.5, 0, 0], sqrt(2 / p[1]))
    same(p.sum(), 1)


def test_tsallis_inf_with_reduced_variance():
    run = Driven("tsallis-inf:estimator=reduced-variance", PATH)
    run.play(0, LOSSES)  # e^2 = 16, so there is no baseline yet.
    same(run.p, tsallis([1.5, 0, 0], 2 / sqrt(2), 0.5))

    run = Driven("tsallis-inf:estimator=reduced-variance", PATH)
    run.agent.p[:], run.t = [0.5, 0.375, 0.125], 63  # In round 64, e^2 = 1/4.
    run.play(1, LOSSES)
    same(run.p, tsallis([0.5, 0.5 - 0.25 / 0.375, 0], 2 / sqrt(65), 0.5))


def test_q_ftrl():
    run = Driven("q-ftrl", PATH)
    y = log(3 / 2)
    q = (1 + y / (sqrt(y**2 + 4) + 2)) / 2
    eta = sqrt(2 * q * 3 ** (1 - q) / (100 * (1 - q) * 2**q))
    run.play(0, LOSSES)
    same(run.p, tsallis([1.5, 0.375, 0], eta, q))


def test_q_ftrl_shifts_the_estimate_of_a_loopless_favourite():
    y = log(3)
    q = (1 + y / (sqrt(y**2 + 4) + 2)) / 2
    eta = sqrt(2 * q * 3 ** (1 - q) / (100 * (1 - q))) / 3
    for arm, p, estimates in [
        (0, [0.125, 0.125, 0.75], [2, 0, 1 - 0.5 / 0.25]),
        (2, [0.125, 0.125, 0.75], [0, 0, 1]),
        (0, [0.75, 0.125, 0.125], [0.5 / 0.875, 0, 0.5 / 0.875]),
    ]:
        run = Driven("q-ftrl", LOOPLESS_SINK)
        run.agent.p[:] = p
        run.play(arm, [0.5, 0.5, 0.5])
        same(run.p, tsallis(estimates, eta, q))


def test_best_of_both_worlds():
    run = Driven("best-of-both-worlds:c=2", PATH)
    b = 2 * (1 + 1 / sqrt(2))
    run.play(0, LOSSES)
    w = np.array([exp(-1.5 / b), exp(-0.375 / b), 1])
    w /= w.sum()
    p = (1 - 1 / (2 * b)) * w + 1 / (6 * b)
    same(run.p, p)

    run.play(2, LOSSES)
    b += 2 / sqrt(2 - w @ np.log(w) / log(3))
    w = softmin(np.array([1.5, 0.375, 1 / (p[1] + p[2])]) / b)
    same(run.p, (1 - 1 / (2 * b)) * w + 1 / (6 * b))
