"""Epsilon-greedy play that explores where a linear program says."""

import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import argmin, coin, draw
from fbg_agents.ops.covering import exploration_weights, unrevealed
from fbg_agents.stochastic.lp_policy import LPPolicy
from fbg_agents.stochastic.options import check_factor
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Context, Feedback


@jit(checked=False)
class EpsilonGreedyLP(LPPolicy):
    r"""Greedy play, with ever rarer exploration of a fractional dominating set.

    Let z minimise :math:`Z = \sum_u z(u)`, such that the arms that reveal any one arm weigh 1 or
    more. With probability :math:`\min(1, c Z / (d^2 t))`, round t draws an arm from z / Z.
    Otherwise it plays the arm whose observed losses have the least mean.

    On i.i.d. losses and a fixed graph, directed or not, pseudo-regret is at most
    :math:`(c / d^2) \ln T \sum_u \Delta_u z(u) + O(K)`. The last term can be huge. The bound asks
    that d be below the least positive gap, and that some a > 1 have
    :math:`c > \max(4 a, 2 a d^2 (8 a - 2) / (3 (a - 1)^2))`. Rule and bound are checked against
    the paper, which speaks of rewards.

    Unobserved arms count as best, and ties are random. Arms that reveal the same set trade their
    weights at random in each run. It also plays without self-loops, if every arm is revealed.

    Args:
        c: Scales exploration. The default meets the condition for every d up to 0.2.
        d: A guess, from below, at the least positive gap. Both defaults are from the paper's
            experiments.

    References:
        Buccapatnam, Liu, Eryilmaz and Shroff, Reward maximization under uncertainty: leveraging
        side-observations on networks, JMLR 18, 2018; first in Buccapatnam, Eryilmaz and Shroff,
        SIGMETRICS 2014.
    """

    needs = Needs(graph="before", fixed_graph=True)
    about = About("sum of gap z c ln T / d^2, + O(K)", "K; one LP", "Buccapatnam et al. 2018")

    def __init__(self, *, c: float = 5.0, d: float = 0.2) -> None:
        self.c = check_factor("c", c)
        self.d = check_real("d", d, 1e-12, 1)

    def choose(self, context: Context) -> int:
        if coin(self.c * self.Z / (self.d**2 * context.t), self.stream):
            return draw(self.shares, self.stream)  # From z / Z.
        return argmin(self.observed.means, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.observed.observe_round(feedback)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def unmet_assumption(self, game: Game) -> str | None:
        return self._unmet(Instance(game))

    def run_notes(self) -> list[str]:
        exploring = self.c * self.Z / self.d**2
        if self.problem.n_arms > 1 and exploring >= (self.problem.horizon or np.inf):
            return ["only explored, as c Z / d^2 is past the horizon; lower c or raise d"]
        return []

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := self._unmet(instance):
            return f"it needs {unmet}"
        assert instance.graph is not None
        slope = self.c / self.d**2 * instance.gaps @ exploration_weights(instance.graph.to_scipy())
        return Bound("ln t, LP exploration", "rate only", lambda t: slope * np.log(t))

    def _unmet(self, instance: Instance) -> str | None:
        c, d = self.c, self.d
        if instance.means is not None:
            least = instance.gaps[instance.gaps > 0].min(initial=np.inf)
            if d >= least:
                return f"d below the least positive gap, {least:.3g}, but d is {d:g}"
        a = c / 4  # The second term of the condition falls as a grows, so this a is the best.
        if a <= 1 or c <= 2 * a * d**2 * (8 * a - 2) / (3 * (a - 1) ** 2):
            return f"a larger c than {c:g} when d is {d:g}"
        return None
