"""All that a learner is ever told. The records can gain fields: read them by name."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.view import GRAPH
from fbg_gym.kernels.structs import record
from fbg_gym.kernels.types import ARMS, FLOATS, INT, named_tuple, optional, read_only

Reveal = Literal["informed", "uninformed", "hidden"]
REVEALS: tuple[Reveal, ...] = ("informed", "uninformed", "hidden")


class BaseArms(NamedTuple):
    """How K actions are made of n base arms, such as paths of links. The arrays are read-only.

    Attributes:
        costs: K x n. The loss of action j is ``costs[j] @ base_losses``.
        observes: K x n. The base arms that each action reveals, among them all that it pays for.
        labels: The name of each base arm.
    """

    costs: Floats
    observes: Flags
    labels: tuple[Hashable, ...]


class Readings(NamedTuple):
    """What a round showed besides the exact losses of arms.

    Attributes:
        sources: What was read, such as noisy arms or base arms, in increasing order.
        values: One value for each. Noisy ones can lie outside [0, 1].
    """

    sources: Arms
    values: Floats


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
        unit_losses: Every revealed loss lies in [0, 1].
        takes_answers: An agent may end the episode by naming an arm in ``answer()``.
        setting: The rules of the game, such as ``"standard"``, ``"noisy"`` or ``"sleeping"``.
        switching_cost: What each change of arm costs, in any setting.
        edge_probabilities: Probabilistic graphs: the K x K chances that the row reveals the
            column, or None where they are unknown.
        weights: Noisy setting: the K x K weights, from 0 for pure noise to 1 for the exact loss.
        noise: Noisy setting: a bound on the size of the noise.
        sigma: Gaussian setting: the K x K standard deviations, infinite where nothing is seen.
        base_arms: Base-arms setting: what the actions are made of.
        awake_sets: Sleeping setting: a bound on how many different awake sets to expect.
        n_features: Contextual setting: the length of ``context.features``; elsewhere 0.
        bids: Contextual setting: the bid of each arm, if the arms bid in a first-price auction.
        delta: Identification: the greatest chance of a wrong answer that is allowed.
        variance: Identification: a loss less its mean is sub-Gaussian with this variance.
        independent_arms: Identification: the losses of a round are independent of each other.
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
    unit_losses: bool = True
    takes_answers: bool = False
    setting: str = "standard"
    switching_cost: float = 0.0
    edge_probabilities: Floats | None = field(default=None, compare=False, repr=False)
    weights: Floats | None = field(default=None, compare=False, repr=False)
    noise: float = 0.0
    sigma: Floats | None = field(default=None, compare=False, repr=False)
    base_arms: BaseArms | None = field(default=None, compare=False, repr=False)
    awake_sets: int = 1
    n_features: int = 0
    bids: Floats | None = field(default=None, compare=False, repr=False)
    delta: float = 0.05
    variance: float = 0.25
    independent_arms: bool | None = None


@record(
    t=INT,
    graph=optional(GRAPH),
    awake=optional(read_only(ARMS)),
    features=optional(read_only(FLOATS)),
)
@dataclass(slots=True)
class Context:
    """What is known when choosing.

    Attributes:
        t: The round, counted from 1.
        graph: This round's graph in the informed mode, else None.
        awake: The arms that are awake, in increasing order; None where arms never sleep.
        features: What describes this round in the contextual setting; elsewhere None.
    """

    t: int
    graph: FeedbackGraph | None = None
    awake: Arms | None = None
    features: Floats | None = None


@record(
    t=INT,
    arm=INT,
    arms=read_only(ARMS),
    losses=FLOATS,
    graph=optional(GRAPH),
    readings=optional(named_tuple(Readings, ARMS, FLOATS)),
)
@dataclass(slots=True)
class Feedback:
    """What a round revealed.

    Attributes:
        t: The round, counted from 1.
        arm: The arm played. It is among ``arms`` only if it has a self-loop.
        arms: The revealed arms, in increasing order.
        losses: Their losses. In the Gaussian setting, one unbounded sample of each.
        graph: This round's graph, or None in the hidden mode.
        readings: The noisy side observations, the base arms' losses, or an auction's prices.
    """

    t: int
    arm: int
    arms: Arms
    losses: Floats
    graph: FeedbackGraph | None = None
    readings: Readings | None = None

    @property
    def own_loss(self) -> float:
        """The loss of the arm played, which must have a self-loop."""
        low, high = 0, len(self.arms) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.arms[middle] < self.arm else (low, middle)
        if high < 0 or self.arms[np.uint64(low)] != self.arm:
            raise InputError("This agent needs the loss of the arm played, which was not revealed.")
        loss: float = self.losses[np.uint64(low)]
        return loss
