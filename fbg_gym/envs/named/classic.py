"""Bernoulli arms on a well-known graph. Each takes ``losses=`` and any ``reveal=``."""

from typing import Any

from fbg_gym.envs.env import FeedbackGraphEnv


class GivenGraph(FeedbackGraphEnv):
    """The base of problems that their graph defines."""

    own_parts = ("graph",)

    def __init__(self, **options: Any) -> None:
        self._refuse_own_parts(options)
        super().__init__(**options)


class Bandit(GivenGraph):
    """The multi-armed bandit: each arm reveals only itself.

    Alpha, mas and gamma all equal K, and minimax regret is of order sqrt(K T). By default there
    are 10 arms and 1,000 rounds, with Bernoulli means drawn each episode.
    """

    default_graph = "bandit"


class FullInformation(GivenGraph):
    """Prediction with expert advice: each arm reveals all losses.

    Alpha, mas and gamma all equal 1, and minimax regret is of order sqrt(T ln K). By default
    there are 10 arms and 1,000 rounds, with Bernoulli means drawn each episode.
    """

    default_graph = "complete"


class Star(GivenGraph):
    """A directed star: arm 0 reveals all losses, and every other arm only its own.

    Gamma is 1, alpha is K - 1 and mas is K: one arm sees everything, yet in the worst case the
    problem is as hard as a bandit. By default there are 10 arms and 1,000 rounds, with Bernoulli
    means drawn each episode.
    """

    default_graph = "star"


class SocialNetwork(FeedbackGraphEnv):
    """Offers on a real social network: a member's response also shows those of their friends.

    The default is Zachary's karate club (34 members) for 10,000 rounds, with Bernoulli means
    drawn each episode. ``graph=`` takes ``"florentine"``, ``"davis"``, ``"les-miserables"`` or
    any network of your own.
    """

    default_graph = "karate"
    default_horizon = 10_000


class LooplessClique(GivenGraph):
    """Each arm reveals every loss but its own.

    The graph is strongly observable with alpha 1, so regret of order sqrt(T ln K) is possible
    although the learner never sees what it pays (Alon, Cesa-Bianchi, Dekel and Koren 2015). By
    default there are 10 arms and 1,000 rounds, with Bernoulli means drawn each episode.
    """

    default_graph = "loopless-clique"


class MetaHidden(GivenGraph):
    """A short game on sparse hidden graphs, for training policies that learn to explore.

    There are 10 arms and 300 rounds. Each episode draws Bernoulli means uniformly from [0, 1],
    and each round draws a directed Erdős-Rényi graph with p = 0.02.
    """

    default_graph = "erdos-renyi:p=0.02"
    default_horizon = 300
    reveals = ("hidden", "informed", "uninformed")


class MetaStar(GivenGraph):
    """A short game on a star with a random hub, for training policies that read the graph.

    There are 10 arms and 300 rounds. Each episode draws Bernoulli means uniformly from [0, 1],
    and the hub of a directed star. Paying for the hub early on pays off later.
    """

    default_graph = "random-star"
    default_horizon = 300
