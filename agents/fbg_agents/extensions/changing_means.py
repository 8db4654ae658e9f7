"""Discounted TS-N and sliding-window UCB-N, which forget in order to follow changing means."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import argmin, new_stream
from fbg_agents.stochastic.averages import RecentAverages, lower_bounds
from fbg_agents.stochastic.thompson import TSN
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_int, check_real
from fbg_gym.game import Game
from fbg_gym.limits import MAX_TABLE_CELLS
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class DiscountedTSN(TSN):
    r"""TS-N whose evidence fades, for means that change. It never reads the graph.

    Each round multiplies every arm's S and F by gamma, revealed or not, and then counts the
    revealed losses as :class:`TSN` does. So it remembers about :math:`1 / (1 - \gamma)` rounds, and
    an arm that goes unseen drifts back to the prior and is tried again. With gamma = 1 it is TS-N.

    The bandit rule is recalled from Raj and Kalyani, not checked against the paper. Counting side
    observations is our extension, and we claim no regret bound.

    Args:
        gamma: The discount. For about n changes in T rounds, try :math:`1 - \sqrt{n / T} / 4`,
            which is recalled from the discounted UCB of Garivier and Moulines. The default has
            n = 1, and needs the horizon.
        a: With ``b``, the prior, as for :class:`TSN`. It does not fade.
        b: See ``a``.

    References:
        Raj and Kalyani, Taming non-stationary bandits: a Bayesian approach, 2017. Garivier and
        Moulines, On upper-confidence bound policies for switching bandit problems, ALT 2011.
    """

    assumes = Needs()
    about = About("none", "K", "ours, after Raj, Kalyani 2017")

    def __init__(self, *, gamma: float | None = None, a: float = 1.0, b: float = 1.0) -> None:
        super().__init__(a=a, b=b)
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0, 1, above=True)
        self.needs = Needs(horizon=gamma is None)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.discount = self.gamma or 1 - math.sqrt(1 / (problem.horizon or 1)) / 4

    def update(self, feedback: Feedback) -> None:
        for i in range(len(self.alpha)):
            self.alpha[i] = self.a + self.discount * (self.alpha[i] - self.a)  # a + gamma S
            self.beta[i] = self.b + self.discount * (self.beta[i] - self.b)  # b + gamma F
        super().update(feedback)

    def unmet_assumption(self, game: Game) -> str | None:
        return None

    def guarantee(self, instance: Instance) -> Bound | str:
        return Agent.guarantee(self, instance)


@jit(checked=False)
class SlidingUCBN(Agent):
    r"""UCB-N on the latest rounds alone, for means that change. It never reads the graph.

    Plays the arm with the least :math:`m(i) - \sqrt{c \ln \min(t, \tau) / n(i)}`, where n(i) and
    m(i) are the number and the mean of its observations in the last tau rounds. Arms with none
    come first, and ties are random. With a window as long as the horizon it is UCB-N with that c.

    The bandit rule is recalled from Garivier and Moulines, not checked against the paper. Counting
    side observations is our extension, and we claim no regret bound.

    Args:
        window: tau, in rounds. For about n changes in T rounds, try the paper's
            :math:`2 \sqrt{T \ln T / n}`. The default has n = 1, and needs the horizon. The window
            takes 8 K bytes a round.
        c: Scales the squared radius. The paper's analysis asks for more than 1/2, and the default
            is recalled from its experiments.

    References:
        Garivier and Moulines, On upper-confidence bound policies for switching bandit problems,
        ALT 2011.
    """

    about = About("none", "K", "ours, after Garivier, Moulines 2011")

    def __init__(self, *, window: int | None = None, c: float = 0.6) -> None:
        self.window = None if window is None else check_int("window", window, 1, 10**12)
        self.c = check_real("c", c, 0, 1e12)
        self.needs = Needs(horizon=window is None)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.tau = self._tau(problem)
        self.recent = RecentAverages(problem.n_arms, self.tau)
        self.index = np.zeros(problem.n_arms)

    def choose(self, context: Context) -> int:
        return argmin(self.set_indices(context.t), self.stream)

    def update(self, feedback: Feedback) -> None:
        self.recent.observe_round(feedback)

    def set_indices(self, t: int) -> Floats:
        """Fill ``index`` for round t, and return it."""
        width = self.c * math.log(min(t, self.tau))
        lower_bounds(self.recent.counts, self.recent.means, width, self.index)
        return self.index

    def indices(self, t: int) -> Floats:
        """Each arm's index in round t; -inf for an arm not observed in the window."""
        return self.set_indices(t).copy()

    def size_refusal(self, problem: Problem) -> str | None:
        if (cells := self._tau(problem) * problem.n_arms) > MAX_TABLE_CELLS:
            return f"its window would hold {cells:,} losses, and the limit is {MAX_TABLE_CELLS:,}"
        return None

    def _tau(self, problem: Problem) -> int:
        T = problem.horizon or self.window or 1
        return min(T, self.window or math.ceil(2 * math.sqrt(T * math.log(T))) or 1)
