"""Agents whose rule is two compiled functions, written once for Python and for the engine."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.ops.streams import Stream as Stream
from fbg_agents.ops.streams import new_stream as new_stream
from fbg_agents.ops.streams import next_key as next_key
from fbg_gym.arrays import Arms, Losses
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import inlined
from fbg_gym.records import Context, Feedback, Problem

State = TypeVar("State")
NO_GRAPH = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))
"""What a rule gets in place of a graph that it has not asked for, or may not see."""


class Seen(NamedTuple):
    """A round's feedback, as a compiled rule gets it."""

    t: int
    arm: int
    arms: Arms
    losses: Losses
    graph: Rows


class CompiledAgent(Agent, Generic[State]):
    """An agent whose state is a named tuple of arrays and numbers, and whose rule is two kernels.

    ``choose_rule(state, t, graph, rng)`` returns an arm, and ``update_rule(state, seen, rng)``
    changes the state's arrays in place. They get the graph only as ``needs.graph`` asks.

    Attributes:
        plans: Whether :meth:`plan` is to be called. If the graph changes too, the agent is played
            from Python, and not from the engine's compiled loop.
    """

    choose_rule: Callable[[Any, int, Rows, Stream], int]
    update_rule: Callable[[Any, Seen, Stream], None]
    unit_losses = True
    state: State

    @abstractmethod
    def initial_state(self, problem: Problem) -> State:
        """The state before round 1."""

    def plan(self, graph: FeedbackGraph) -> None:
        """Do plain Python work on a newly disclosed graph, before a rule first gets it."""

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        for unmet in self.needs.unmet(problem)[:1]:
            # The promises about a hidden graph are checked by make and compare, which know them.
            if problem.reveal != "hidden" or self.needs.graph != "never" or not problem.horizon:
                raise InputError(f"{type(self).__name__} needs {unmet}.")
        super().reset(problem, rng)
        self.stream: Stream = new_stream(rng)
        self._planned: FeedbackGraph | None = None
        self.state = self.initial_state(problem)

    def choose(self, context: Context) -> int:
        rows = self._rows(context.graph) if self.needs.graph == "before" else NO_GRAPH
        return int(self.choose_rule(self.state, context.t, rows, self.stream))

    def update(self, feedback: Feedback) -> None:
        rows = NO_GRAPH if self.needs.graph == "never" else self._rows(feedback.graph)
        arms, losses = np.asarray(feedback.arms, np.int32), np.asarray(feedback.losses, np.float32)
        seen = Seen(feedback.t, int(feedback.arm), arms, losses, rows)
        self.update_rule(self.state, seen, self.stream)

    def _rows(self, graph: FeedbackGraph | None) -> Rows:
        if graph is None or graph.n_arms != self.problem.n_arms:
            raise InputError(
                f"{type(self).__name__} needs the graph on {self.problem.n_arms} arms "
                f"{self.needs.graph} each round, got {graph!r}."
            )
        if self.plans and graph != self._planned:
            self.plan(graph)
            self._planned = graph
        return graph.rows


@inlined
def own_loss(seen: Seen) -> float:
    """The loss of the arm played, which must have a self-loop."""
    low, high = 0, len(seen.arms) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if seen.arms[middle] < seen.arm else (low, middle)
    if high < 0 or seen.arms[np.uint64(low)] != seen.arm:
        raise ValueError("This agent needs the loss of the arm played, which was not revealed.")
    return float(np.float64(seen.losses[np.uint64(low)]))
