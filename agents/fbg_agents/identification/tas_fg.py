"""Track-and-Stop for feedback graphs."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import too_many_pairs
from fbg_agents.extensions.edge_chances import EdgeChances
from fbg_agents.identification.allocation import heuristic, set_weights, solve
from fbg_agents.identification.evidence import Evidence, separated
from fbg_agents.ops import argmin, new_stream
from fbg_agents.ops.choices import least
from fbg_agents.ops.minimax import MOST_ARMS, workspace
from fbg_gym.errors import check_choice
from fbg_gym.game import Game
from fbg_gym.records import Context, Feedback, Problem

_SAMPLING, _STOPPING = ("exact", "heuristic", "uniform"), ("pair", "radius", "published")
_EXACT, _HEURISTIC, _UNIFORM = range(3)
_PAIR, _RADIUS, _PUBLISHED = range(3)


@jit(checked=False)
class TaSFG(Agent):
    r"""Plays at the frequencies that would identify the best arm soonest, were its estimates true.

    Let N count plays. Every 5K rounds, unless the least mean seen is tied, it computes the
    frequencies of :func:`fbg_agents.theory.characteristic_time` from its estimates. Let p be the
    average of all of these so far, and uniform at first. In round t:

    1. If some arm has :math:`N < \sqrt{t} - K / 2`, play the arm of least N.
    2. Else play the least N - t p.

    It stops and names the arm b of least mean m when, for every other arm v, with n observations
    and :math:`n' = n^2 / (1 + n)`,

    .. math::
        \frac{(m_v - m_b)^2}{2 \sigma^2 (1 / n'_v + 1 / n'_b)}
        \ge \ln \frac{K - 1}{\delta} + \frac12 \ln (1 + n_v) (1 + n_b).

    That answer is wrong with a chance of at most delta, for i.i.d. losses and independent arms.
    Where arms may be correlated, as in a table, it waits until confidence intervals part, which
    keeps the same promise and takes longer.

    The sampling is checked against the authors' code. With their stopping threshold, the paper
    proves that the mean stopping time tends to T* ln(1 / delta) as delta falls; we claim only the
    error rate. These are ours: both stopping rules, ties broken at random, the least N in step 1
    where the code takes the first, and (1 + hits) / (1 + N) as the estimate of an unknown graph.

    Args:
        sampling: ``"exact"``; the paper's ``"heuristic"``, with frequencies proportional to
            G @ (1 / gap^2) and no solver; or ``"uniform"``, which is round robin, as a baseline.
        stopping: ``"pair"`` or ``"radius"`` forces one of the two rules above. ``"published"`` is
            the rule of the authors' code, with the threshold ln(1 / delta) + 3 ln(1 + 2 ln t) and
            N @ G in place of n, which counts observations never made. It errs more often than
            delta: use it only to reproduce figures.

    References:
        Russo, Song and Pacchiano, Pure exploration with feedback graphs, AISTATS 2025.
    """

    settings = ("identification",)
    about = About(
        "wrong with a chance of at most delta", "K + d; K^3 every 5K rounds", "Russo et al. 2025"
    )

    def __init__(self, *, sampling: str = "exact", stopping: str | None = None) -> None:
        self.sampling = check_choice("sampling", sampling, _SAMPLING)
        self.stopping = None if stopping is None else check_choice("stopping", stopping, _STOPPING)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.K = problem.n_arms
        self.edges = EdgeChances(problem)
        self.evidence = Evidence(problem)
        stopping = self.stopping or ("pair" if problem.independent_arms else "radius")
        self.tracks = _SAMPLING.index(self.sampling)
        self.stops = _STOPPING.index(stopping)
        self.workspace = workspace(self.K if self.tracks == _EXACT else 0)
        self.c, self.latest, self.score, self.zeros = np.zeros((4, self.K))
        self.p = np.full(self.K, 1 / self.K)
        self.allocations = 0
        self.level = -math.log(problem.delta)
        self.named = 0 if self.K == 1 else -1

    def choose(self, context: Context) -> int:
        N, t = self.edges.plays, context.t
        starved = least(N) < math.sqrt(t) - self.K / 2
        for u in range(self.K):
            self.score[u] = N[u] if starved else N[u] - t * self.p[u]
        return argmin(self.score, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.evidence.observe(feedback)
        self.edges.observe(feedback.arm, feedback.arms)
        if feedback.t % (5 * self.K) == 0 and self.tracks != _UNIFORM:
            self.allocate()
        if self.stops == _PAIR:
            self.named = self.evidence.pair_winner()
        elif self.stops == _RADIUS:
            self.named = self.evidence.radius_winner()
        elif feedback.t >= self.K:
            self.named = self.published_winner(feedback.t)

    def answer(self) -> int | None:
        if self.named < 0:
            return None
        return self.named

    def allocate(self) -> None:
        """Add the frequencies that suit the estimates to the average p."""
        if set_weights(self.evidence.m, self.c) > 0:
            if self.tracks == _EXACT:
                solve(self.edges.G, self.c, self.latest, 1e-3, self.workspace)
            else:
                heuristic(self.edges.G, self.c, self.latest)
            self.allocations += 1
            for u in range(self.K):
                self.p[u] += (self.latest[u] - self.p[u]) / self.allocations

    def published_winner(self, t: int) -> int:
        """The arm that the rule of the authors' code names, else -1."""
        self.edges.expect(self.edges.plays, self.score)
        tried = 0
        for plays in self.edges.plays:
            tried += int(plays > 0)
        for v in range(self.K):
            if not self.edges.known:  # Its estimate of G is (1 + hits) / N, which can reach 2.
                self.score[v] = self.evidence.n[v] + tried
            self.score[v] = 2 * self.evidence.variance / max(self.score[v], 1e-100)
        level = self.level + 3 * math.log(1 + 2 * math.log(t))
        return separated(self.evidence.m, self.score, self.zeros, level)

    def size_refusal(self, problem: Problem) -> str | None:
        if self.sampling == "exact" and problem.n_arms > MOST_ARMS:
            return f"its solver takes at most {MOST_ARMS:,} arms; use sampling=heuristic"
        return too_many_pairs(problem)

    def unmet_assumption(self, game: Game) -> str | None:
        if self.stopping == "published":
            return "a stopping rule that keeps the error rate, which the published one does not"
        if self.stopping == "pair" and not game.facts.independent_arms:
            return "independent arms for stopping=pair"
        return None
