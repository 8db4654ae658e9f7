"""All that a learner is ever told. The records can gain fields: read them by name."""

from dataclasses import dataclass
from typing import Literal

from fbg_gym._arrays import Arms, Losses
from fbg_gym.graphs.graph import FeedbackGraph

Reveal = Literal["informed", "uninformed", "hidden"]
REVEALS: tuple[Reveal, ...] = ("informed", "uninformed", "hidden")


@dataclass(frozen=True, kw_only=True)
class Problem:
    """What is public before round 1. A promise is True, False, or None where it is unknown.

    Attributes:
        n_arms: The number of arms, K.
        horizon: The number of rounds, T.
        reveal: Whether a round's graph is shown before it (``"informed"``), after it
            (``"uninformed"``) or never (``"hidden"``).
        self_loops: Every arm always reveals its own loss.
        full_information: Every arm always reveals all losses.
        undirected: Every edge has its reverse.
        fixed_graph: The graph stays the same throughout an episode.
        independent_graphs: The graphs do not depend on the losses.
        iid: The loss vectors are independent and identically distributed.
        oblivious: The losses do not react to the learner.
        setting: The rules of the game; ``"standard"`` unless an extension changes them.
    """

    n_arms: int
    horizon: int | None = None
    reveal: Reveal = "hidden"
    self_loops: bool | None = None
    full_information: bool | None = None
    undirected: bool | None = None
    fixed_graph: bool | None = None
    independent_graphs: bool | None = None
    iid: bool | None = None
    oblivious: bool | None = None
    setting: str = "standard"


@dataclass(slots=True)
class Context:
    """What is known when choosing.

    Attributes:
        t: The round, counted from 1.
        graph: This round's graph in the informed mode, else None.
    """

    t: int
    graph: FeedbackGraph | None = None


@dataclass(slots=True)
class Feedback:
    """What a round revealed.

    Attributes:
        t: The round, counted from 1.
        arm: The arm played. It is among ``arms`` only if it has a self-loop.
        arms: The revealed arms, in increasing order.
        losses: Their losses.
        graph: This round's graph, or None in the hidden mode.
    """

    t: int
    arm: int
    arms: Arms
    losses: Losses
    graph: FeedbackGraph | None = None
