"""The base of the algorithms that can do without self-loops, if the graph's class allows."""

import numpy as np

from fbg_agents.adversarial._planning import arms_by_class
from fbg_agents.core.agent import Agent
from fbg_agents.core.bounds import Instance
from fbg_gym.arrays import Ints
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class GraphCheck:
    """Checks that each round's graph is strongly observable, where that is not promised.

    It is idle if there are all self-loops, or if each graph is ``checked`` elsewhere.

    Attributes:
        failed: Whether such a graph has been seen.
    """

    def __init__(self, problem: Problem, checked: bool) -> None:
        self.failed = False
        self._idle = bool(checked or problem.self_loops)
        self._revealers = np.zeros(problem.n_arms, np.int64)

    def inspect(self, graph: FeedbackGraph) -> None:
        """Look at a round's graph."""
        if not (self._idle or self.failed):
            self.failed = not _is_strong(graph.rows, self._revealers)


@kernel
def _is_strong(graph: Rows, revealers: Ints) -> bool:
    """Whether each arm has its self-loop, or an edge from every other arm."""
    k = len(revealers)
    revealers[:] = 0
    for j in range(k):
        for edge in range(graph.indptr[j], graph.indptr[j + 1]):
            revealers[graph.indices[edge]] += k if graph.indices[edge] == j else 1
    fewest = k
    for i in range(k):
        fewest = min(fewest, revealers[i])
    return fewest >= k - 1


class ObservableAgent(Agent):
    """An agent that refuses stored graphs of the wrong class, and checks random ones in play."""

    graph_check: GraphCheck
    unit_losses = True
    plays_weak_graphs = False

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        """Why the agent cannot play on ``graph``, or None if it can."""
        arms = arms_by_class(graph)
        if arms["unobservable"]:
            arm = arms["unobservable"][0]
            return f"it needs an observable graph, but no arm reveals arm {graph.labels[arm]!r}"
        if arms["weak"] and not self.plays_weak_graphs:
            return (
                f"it needs a strongly observable graph, but arm {graph.labels[arms['weak'][0]]!r} "
                "has no self-loop and not all other arms reveal it"
            )
        return None

    def run_notes(self) -> list[str]:
        if not self.graph_check.failed:
            return []
        return ["its guarantee is void here: some changing graphs were not strongly observable"]

    def _not_strong(self, instance: Instance) -> str | None:
        """Why the instance's graphs cannot be taken as strongly observable, or None if they can."""
        if instance.facts.self_loops:
            return None
        if not instance.graphs:
            return "its bound assumes strongly observable graphs, which are not promised here"
        for arms in map(arms_by_class, set(instance.graphs)):
            if arms["weak"] or arms["unobservable"]:
                return "its bound assumes strongly observable graphs"
        return None
