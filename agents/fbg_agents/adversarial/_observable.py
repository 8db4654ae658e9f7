"""The base of the algorithms that can do without self-loops, if the graph's class allows."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from fbg_agents.adversarial._planning import arms_by_class
from fbg_agents.compiled import CompiledAgent
from fbg_agents.core.bounds import Instance
from fbg_gym.arrays import Flags, Ints
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem

State = TypeVar("State")


class Watch(NamedTuple):
    """Looks out for graphs that are not strongly observable, where nothing rules them out."""

    revealers: Ints  # Room for one count per arm; empty if there is no need to look.
    lapsed: Flags  # One flag: such a graph has been seen.


def new_watch(problem: Problem, checked: bool) -> Watch:
    """A watch, which is idle if there are all self-loops or each graph is ``checked`` elsewhere."""
    idle = checked or problem.self_loops
    return Watch(np.zeros(0 if idle else problem.n_arms, np.int64), np.zeros(1, np.bool_))


@kernel
def inspect(watch: Watch, graph: Rows) -> None:
    """Raise the flag if some arm has neither its self-loop nor an edge from every other arm."""
    revealers, k = watch.revealers, len(watch.revealers)
    for i in range(k):
        revealers[i] = 0
    for j in range(k):
        for edge in range(graph.indptr[j], graph.indptr[j + 1]):
            revealers[graph.indices[edge]] += k if graph.indices[edge] == j else 1
    for i in range(k):
        if revealers[i] < k - 1:
            watch.lapsed[0] = True


class ObservableAgent(CompiledAgent[State]):
    """An agent whose state has a ``watch``, and which refuses graphs of the wrong class."""

    plays_weak_graphs = False

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        """Why the agent cannot play on ``graph``, or None if it can."""
        arms = arms_by_class(graph)
        for arm in arms["unobservable"][:1]:
            return f"it needs an observable graph, but no arm reveals arm {graph.labels[arm]!r}"
        if arms["weak"] and not self.plays_weak_graphs:
            return (
                f"it needs a strongly observable graph, but arm {graph.labels[arms['weak'][0]]!r} "
                "has no self-loop and not all other arms reveal it"
            )
        return None

    def plan(self, graph: FeedbackGraph) -> None:
        refuse(self, self.graph_refusal(graph))

    def run_notes(self) -> list[str]:
        state: Any = self.state
        if not state.watch.lapsed[0]:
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


def refuse(agent: object, reason: str | None) -> None:
    """Raise ``reason``, if there is one."""
    if reason is not None:
        raise InputError(f"{type(agent).__name__} cannot play on this graph: {reason}.")
