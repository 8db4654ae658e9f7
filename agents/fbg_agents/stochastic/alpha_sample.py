"""AlphaSample: one sample of every arm in about alpha ln K rounds, without seeing a graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import new_stream
from fbg_agents.stochastic.arm_set import ArmSet
from fbg_gym.errors import InputError, check_int
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class AlphaSample(Agent):
    r"""Collects one sample of every arm, quickly, without seeing the graphs.

    It plays uniformly among the arms that still lack a sample, and keeps the first loss that is
    revealed of each. If every graph has all self-loops and independence number at most alpha, a
    sweep takes at most :math:`10 \alpha \ln K` rounds on average (Lemma 7), and at most
    :math:`4 \alpha \ln(K / \delta)` with probability :math:`1 - \delta` (Theorem 12). Checked
    against the paper. Playing on after a sweep is ``done`` begins another.

    Args:
        arms: The arms to sample; by default all.

    Example:
        On three hidden cliques, a sweep takes three rounds.

        >>> import gymnasium as gym
        >>> env = gym.make("FeedbackGraph-Hidden-v0", graph="cliques:12,count=3")
        >>> obs, _ = env.reset(seed=0)
        >>> samples, rounds = AlphaSample().sweep(env, np.random.default_rng(0))
        >>> len(samples), rounds
        (12, 3)

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016, Algorithm 2.
    """

    needs = Needs(self_loops=True)
    unit_losses = True
    about = About("a sweep takes 10 alpha ln K rounds", "d", "Cohen et al. 2016")

    def __init__(self, *, arms: Iterable[int] | None = None) -> None:
        self.arms = None if arms is None else {check_int("An arm", arm, 0) for arm in arms}
        if self.arms == set():
            raise InputError("arms is empty; give at least one arm to sample.")

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.V = ArmSet(problem.n_arms)  # The arms to sample.
        if self.arms is not None:
            check_int("An arm", max(self.arms), 0, problem.n_arms - 1)
            for v in sorted(set(range(problem.n_arms)) - self.arms):
                self.V.remove(v)
        self.U = self.V.subset()  # Those that still lack a sample.
        self.S = np.zeros(problem.n_arms)  # The samples of the others.

    def choose(self, context: Context) -> int:
        if self.done:
            self.U.refill(self.V)
        return self.U.draw(self.stream)  # An action u in U, uniformly at random.

    def update(self, feedback: Feedback) -> None:
        for j, w in enumerate(feedback.arms):  # W(u), the actions observed.
            if self.U.contains(w):
                self.S[w] = feedback.losses[j]
                self.U.remove(w)

    @property
    def done(self) -> bool:
        """Whether the last round completed a sweep."""
        return self.U.size == 0

    @property
    def samples(self) -> dict[int, float]:
        """The sample of each arm that has one in this sweep."""
        arms = sorted(self.V.members().tolist())
        return {v: float(self.S[v]) for v in arms if not self.U.contains(v)}

    def sweep(self, env: Any, rng: np.random.Generator) -> tuple[dict[int, float], int]:
        """Play one sweep on an env that has been reset, or as much as its horizon allows.

        Returns:
            The samples, and the number of rounds that they took.
        """
        base = env.unwrapped
        self.reset(base.game.problem, rng)
        rounds, over = 0, False
        while not (self.done or over):
            rounds += 1
            over = any(env.step(self.choose(Context(rounds)))[2:4])
            self.update(base.feedback)
        return self.samples, rounds
