"""Thompson sampling, without and with side observations."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops import (
    argmin,
    coin,
    draw_betas,
    new_stream,
)
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class ThompsonSampling(Agent):
    r"""Posterior sampling that ignores side observations.

    Draws each arm's mean from Beta(a + S, b + F) and plays the least. The played arm's loss l
    counts towards S with probability l, and otherwise towards F. On Bernoulli losses,
    pseudo-regret over ln T tends to :math:`\sum_i \Delta_i / kl(\mu_i, \mu^*)` (recalled, not
    checked against the paper, which speaks of rewards).

    Args:
        a: With ``b``, the prior Beta(a, b) on each arm's mean loss. The guarantee is for the
            uniform one.
        b: See ``a``.

    References:
        Thompson 1933. Agrawal and Goyal, Further optimal regret bounds for Thompson sampling,
        AISTATS 2013.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(iid=True)
    unit_losses = True
    about = About("sum of gap ln T / kl, in the limit", "K", "Agrawal, Goyal 2013", shown="always")

    def __init__(self, *, a: float = 1.0, b: float = 1.0) -> None:
        self.a = check_real("a", a, 1e-6, 1e12)
        self.b = check_real("b", b, 1e-6, 1e12)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.alpha = np.full(problem.n_arms, self.a)  # a + S
        self.beta = np.full(problem.n_arms, self.b)  # b + F
        self.theta = np.zeros(problem.n_arms)

    def choose(self, context: Context) -> int:
        draw_betas(self.alpha, self.beta, self.theta, self.stream)
        return argmin(self.theta, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.observe(feedback.arm, feedback.own_loss)

    def observe(self, i: int, loss: float) -> None:
        """Count one loss of arm i. A loss inside (0, 1) becomes a coin with that bias."""
        outcome = coin(loss, self.stream)
        self.alpha[i] += outcome
        self.beta[i] += 1 - outcome

    def posterior(self) -> tuple[Floats, Floats]:
        """The two parameters of each arm's Beta posterior. The least draw is played."""
        return self.alpha.copy(), self.beta.copy()

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """Each arm's central 95% posterior interval."""
        from scipy.special import betaincinv

        return betaincinv(self.alpha, self.beta, 0.025), betaincinv(self.alpha, self.beta, 0.975)

    def unmet_assumption(self, game: Game) -> str | None:
        return None if self.a == self.b == 1 else "the uniform prior, a = b = 1"

    def guarantee(self, instance: Instance) -> Bound | str:
        from scipy.special import rel_entr

        assert instance.means is not None
        means = instance.means[instance.gaps > 0]
        best = instance.means.min()
        slope = np.sum((means - best) / (rel_entr(means, best) + rel_entr(1 - means, 1 - best)))
        return Bound("ln t, sum of gap/kl", "asymptotic", lambda t: slope * np.log(t))


@jit(checked=False)
class TSN(ThompsonSampling):
    r"""Thompson sampling that learns from every revealed arm. It never reads the graph.

    The rule is that of :class:`ThompsonSampling`, with every revealed loss counted; it is checked
    against Tossou et al. Averaged over Bernoulli means drawn from its uniform prior, regret is at
    most :math:`\sqrt{m T \ln K / 2}`. That says nothing of any one instance. With m the clique
    cover number, the bound is checked against the same paper. :meth:`guarantee` takes for m the
    smaller mas number, which is recalled from Liu, Zheng and Shroff.

    Args:
        a: With ``b``, the prior Beta(a, b) on each arm's mean loss. The guarantee is for the
            uniform one.
        b: See ``a``.

    References:
        Tossou, Dimitrakakis and Dubhashi, Thompson sampling for stochastic bandits with graph
        feedback, AAAI 2017. Liu, Zheng and Shroff, Analysis of Thompson sampling for graphical
        bandits without the graphs, UAI 2018.
    """

    needs = Needs()
    assumes = STOCHASTIC
    about = About("sqrt(mas T ln K / 2), Bayesian", "K", "Tossou et al. 2017", shown="always")

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.observe(i, feedback.losses[j])

    def guarantee(self, instance: Instance) -> Bound | str:
        scale = instance.mas * math.log(instance.n_arms) / 2
        return Bound("sqrt(mas t ln K/2), Bayesian", "rate only", lambda t: np.sqrt(scale * t))
