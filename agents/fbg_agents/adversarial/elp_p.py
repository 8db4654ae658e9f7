"""ELP.P: ELP with optimistic estimates, for a bound that holds with high probability."""

import math

import numpy as np

from fbg_agents.adversarial._planning import understated
from fbg_agents.adversarial.elp import ELP
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_gym.errors import check_real
from fbg_gym.game import Game


@jit(checked=False)
class ELPP(ELP):
    r"""ELP with a bonus for arms that are rarely revealed, so that few runs go badly.

    Each round, every arm's estimated gain grows by a further :math:`\beta / q_t(i)`, where
    :math:`q_t(i)` is its chance of being revealed, and :math:`\gamma_t = (1 + \beta) \eta f`. With
    :math:`k = \ln(5K / \delta)` and mas at most m,

    .. math:: \eta^2 = \frac{\sqrt{k \ln K}}{6 m T}, \quad \beta = 2 \eta \sqrt{k / \ln K}

    except that eta is lowered until it is at most 1 / (3K) and beta at most 1/4. With probability
    :math:`1 - \delta`, regret is :math:`\sqrt{m T} + m^2 T^{1/4}`, up to logarithms of K and
    :math:`1 / \delta`. The second term is the larger until :math:`T = m^6`. The rule is recalled,
    not checked against the paper; the rate is checked as Luo et al. (ALT 2023) restate it.

    Args:
        delta: The chance of failure that it is tuned for.
        eta: A learning rate of your own, which sets beta too.
        mas: As for :class:`ELP`.

    References:
        Alon, Cesa-Bianchi, Gentile, Mannor, Mansour and Shamir, Nonstochastic multi-armed bandits
        with graph-structured feedback, SIAM J. Comput., 2017.
    """

    about = About(
        "sqrt(mas T) + mas^2 T^(1/4) up to logs, w.h.p.", ELP.about.cost, "Alon et al. 2017"
    )

    def __init__(
        self, *, delta: float = 0.05, eta: float | None = None, mas: float | None = None
    ) -> None:
        super().__init__(eta=eta, mas=mas)
        self.delta = check_real("delta", delta, 0, 1, above=True)

    def unmet_assumption(self, game: Game) -> str | None:
        return "its own learning rate" if self.eta else understated("mas", self.mas, game)

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
        mas = instance.mas
        scale = mas * self._confidence(instance.n_arms)
        formula = "sqrt(mas t ln(5K/δ)) + mas² t^(1/4)"
        return Bound(formula, "rate only", lambda t: np.sqrt(scale * t) + mas**2 * t**0.25)

    def _confidence(self, n_arms: int) -> float:
        return math.log(5 * n_arms) - math.log(self.delta)

    def _tuned_rate(self, n_arms: int, total_mas: float) -> float:
        k = self._confidence(n_arms)
        log_arms = math.log(n_arms)
        eta = math.sqrt(math.sqrt(k * log_arms) / (6 * total_mas))
        return min(eta, 1 / (3 * n_arms), math.sqrt(log_arms / k) / 8)

    def _bias(self, n_arms: int, eta: float) -> float:
        if n_arms == 1:
            return 0.0
        return 2 * eta * math.sqrt(self._confidence(n_arms) / math.log(n_arms))
