"""TS-U: Thompson sampling with a little uniform exploration."""

import math

import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC
from fbg_agents.ops import coin, draw_below
from fbg_agents.stochastic.thompson import TSN
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.records import Context, Problem


@jit(checked=False)
class TSU(TSN):
    r"""TS-N mixed with uniform play, for directed graphs. It never reads the graph.

    With probability eps it plays uniformly, and otherwise as :class:`TSN`. With the default eps,
    and averaged over Bernoulli means drawn from its uniform prior, regret is
    :math:`O(\sqrt{\alpha T \ln K \ln(K T)})` on directed graphs that may change: alpha takes the
    place of TS-N's mas. That says nothing of any one instance. Rule and bound are recalled, not
    checked against the paper.

    Args:
        eps: By default :math:`1 / \sqrt{T}`, or 1 / t in round t if the horizon is unknown.
        a: With ``b``, the prior, as for :class:`TSN`.
        b: See ``a``.

    References:
        Liu, Zheng and Shroff, Analysis of Thompson sampling for graphical bandits without the
        graphs, UAI 2018.
    """

    assumes = STOCHASTIC
    about = About("sqrt(alpha T) up to logarithms, Bayesian", "K", "Liu, Zheng, Shroff 2018")
    posterior = None  # type: ignore[assignment]  # It does not play the least draw.

    def __init__(self, *, eps: float | None = None, a: float = 1.0, b: float = 1.0) -> None:
        super().__init__(a=a, b=b)
        self.eps = None if eps is None else check_real("eps", eps, 0, 1)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.anytime = self.eps is None and problem.horizon is None
        self.fixed_eps = 1 / math.sqrt(problem.horizon or 1) if self.eps is None else self.eps

    def choose(self, context: Context) -> int:
        eps = 1.0 / context.t if self.anytime else self.fixed_eps
        if eps > 0.0 and coin(eps, self.stream):
            return draw_below(self.problem.n_arms, self.stream)
        return super().choose(context)

    def unmet_assumption(self, game: Game) -> str | None:
        if self.eps is not None and not math.isclose(self.eps, 1 / math.sqrt(game.horizon)):
            return f"eps = 1/sqrt(T), but eps is {self.eps:g}"
        return super().unmet_assumption(game)

    def guarantee(self, instance: Instance) -> Bound | str:
        k, horizon = instance.n_arms, instance.horizon
        scale = instance.alpha * math.log(k) * math.log(k * horizon)
        return Bound(
            "sqrt(alpha t ln K ln KT), Bayesian", "rate only", lambda t: np.sqrt(scale * t)
        )
