"""Successive elimination that watches the remaining arms from a dominating set."""

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs, too_many_pairs
from fbg_agents.extensions.edge_chances import EdgeChances
from fbg_agents.identification.evidence import Evidence
from fbg_agents.ops import argmin, new_stream
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class DominatingElimination(Agent):
    r"""Drops arms that are surely not the best, and plays whatever reveals most of the rest.

    All arms start active. An arm with n observations of mean m has the radius
    :math:`r = \sqrt{\sigma^2 (1 + n) \ln((1 + n) K^2 / \delta^2)} / n`. Each round:

    1. Let U be the active arms of least n.
    2. Play the arm, active or not, that reveals the most of U on average.
    3. Drop each arm whose m - r exceeds the least m + r of the active arms. Name the last one left.

    The answer is wrong with a chance of at most delta, for i.i.d. losses; arms may be correlated.
    On a fixed graph with domination number dom, steps 1 and 2 play greedy covers. So with that
    same confidence it stops within (1 + ln K) dom n* rounds, where n* is the least n whose radius
    is below a quarter of the least gap. With self-loops only, it is successive elimination.

    The rule and its radius are our own derivation, after the paper below.

    References:
        Even-Dar, Mannor and Mansour, Action elimination and stopping conditions for the
        multi-armed bandit and reinforcement learning problems, JMLR 7, 2006.
    """

    needs = Needs(edge_probabilities=True)
    settings = ("identification",)
    about = About("wrong with a chance of at most delta", "K^2", "after Even-Dar et al. 2006")

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.K = problem.n_arms
        self.evidence = Evidence(problem)
        self.revealers = EdgeChances(problem).G.T.copy()
        self.active = np.ones(self.K, np.bool_)
        self.score = np.zeros(self.K)
        self.named = 0 if self.K == 1 else -1

    def choose(self, context: Context) -> int:
        n, fewest = self.evidence.n, np.inf
        for v in range(self.K):
            self.score[v] = 0.0
            if self.active[v]:
                fewest = min(fewest, n[v])
        for v in range(self.K):
            if self.active[v] and n[v] == fewest:
                for u in range(self.K):
                    self.score[u] -= self.revealers[v, u]
        return argmin(self.score, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.evidence.observe(feedback)
        m = self.evidence.m
        radius = self.evidence.radius
        ceiling = np.inf
        for v in range(self.K):
            if self.active[v]:
                ceiling = min(ceiling, m[v] + radius[v])
        left, last = 0, -1
        for v in range(self.K):
            self.active[v] = self.active[v] and m[v] - radius[v] <= ceiling
            if self.active[v]:
                left += 1
                last = v
        self.named = last if left == 1 else -1

    def size_refusal(self, problem: Problem) -> str | None:
        return too_many_pairs(problem)

    def answer(self) -> int | None:
        if self.named < 0:
            return None
        return self.named
