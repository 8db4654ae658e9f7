"""Exp3.G that explores by fractional weak domination."""

from fbg_agents.adversarial._planning import once_per_graph
from fbg_agents.adversarial.exp3_g import Exp3G
from fbg_agents.core.agent import About
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_gym.arrays import Floats
from fbg_gym.graphs import FeedbackGraph, invariants


@jit(checked=False)
class Exp3GFractional(Exp3G):
    r"""Exp3.G for weakly observable graphs, exploring by a linear program in place of a set.

    It minimises :math:`f = \sum_j x(j)` over :math:`x \ge 0`, such that the arms that reveal any
    arm without a self-loop weigh at least 1. Then it plays the weakly observable form of
    :class:`Exp3G` with x / f as the exploration and f in place of d. This f is at most d, and can
    be smaller by a factor of order ln K. The program is solved once per graph.

    If :math:`\gamma < 1/2`, expected regret is at most
    :math:`2.5 (f \ln K)^{1/3} T^{2/3} + \eta K T`. The rate is checked against the paper's
    abstract and the program against a restatement of it; the tuning is recalled, and the constants
    are our own derivation.

    A graph with all self-loops has f = 0 and is refused. On other strongly observable graphs it
    runs, but :class:`Exp3G` has the better rate.

    Args:
        eta: A learning rate of your own.
        gamma: An exploration rate of your own.

    References:
        Chen, Huang, Li and Zhang, Understanding bandits with graph feedback, NeurIPS 2021.
    """

    needs = Needs(graph="after", horizon=True, fixed_graph=True)
    about = About("(f ln K)^(1/3) T^(2/3)", "K + E; one LP", "Chen et al. 2021")

    def __init__(self, *, eta: float | None = None, gamma: float | None = None) -> None:
        super().__init__(eta=eta, gamma=gamma)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        if graph.has_self_loop.all():
            return "it explores for the arms without a self-loop, but every arm has one"
        return super().graph_refusal(graph)

    def _is_weak(self, graph: FeedbackGraph) -> bool:
        return True

    def _cover(self, graph: FeedbackGraph) -> Floats:
        return _fractional_cover(graph)

    def _weak_variance(self, d: float, gamma: float, n_arms: int) -> tuple[str, float]:
        return "(f/(2γ) + K)", d / (2 * gamma) + n_arms


@once_per_graph
def _fractional_cover(graph: FeedbackGraph) -> Floats:
    return invariants.fractional_domination(graph, loopless_only=True).weights
