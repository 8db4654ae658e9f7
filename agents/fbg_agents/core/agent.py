"""The interface of every learner, ours and the user's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem
from fbg_gym.seeding import quick_rng


class About(NamedTuple):
    """An agent's row in the table of agents."""

    guarantee: str = "none"
    cost: str = ""
    """The work of one round, with K arms, E edges and d revealed arms."""
    source: str = ""
    shown: str = "never"
    """When ``fbg compare`` enters it unasked: ``"always"``, as a ``"spare"`` where few others fit,
    or where a promise of ``Problem`` is not made, as in ``"without self_loops"``. An agent that is
    written for a setting is entered in that setting in any case."""


class Agent(ABC):
    """A learner. Subclass it, and it goes everywhere that the built-in ones do.

    Attributes:
        needs: What it cannot play without. Other problems are refused before round 1.
        assumes: What its guarantee asks besides. Elsewhere it runs, and the results say so.
        settings: The values of ``problem.setting`` that it is written for, and ``"switching"`` if
            it allows for switching costs. An agent for the standard setting plays most others
            too, without their extra fields, and the results say so.
        unit_losses: It cannot play where losses may leave [0, 1], as Gaussian ones do.
        plans: Whether :meth:`plan` is to be called.
        more_is_better: The keys of :meth:`metrics` of which more is better; of any other, less is.
            Tuning and tables follow it.

    Example:
        >>> class FollowTheLeader(Agent):
        ...     def reset(self, problem, rng):
        ...         self.total = np.zeros(problem.n_arms)
        ...         self.count = np.zeros(problem.n_arms)
        ...
        ...     def choose(self, context):
        ...         return np.argmin(self.total / np.maximum(self.count, 1))
        ...
        ...     def update(self, feedback):
        ...         self.total[feedback.arms] += feedback.losses
        ...         self.count[feedback.arms] += 1
    """

    needs: Needs = Needs()
    assumes: Needs = Needs()
    settings: tuple[str, ...] = ("standard",)
    unit_losses: bool = False
    plans: bool = False
    about: About = About()
    more_is_better: ClassVar[tuple[str, ...]] = ()

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        """Forget everything and get ready for round 1. Draw from ``rng`` alone."""
        self.problem, self.rng = problem, rng

    @abstractmethod
    def choose(self, context: Context) -> int:
        """The arm to play."""

    def update(self, feedback: Feedback) -> None:  # noqa: B027
        """Learn from a round."""

    def answer(self) -> int | None:
        """The arm that it names as the best, which ends an episode of identification; else None."""
        return None

    def can_answer(self) -> bool:
        """Whether :meth:`answer` can ever name an arm. If not, identification is refused."""
        return type(self).answer is not Agent.answer

    def plan(self, graph: FeedbackGraph) -> None:  # noqa: B027
        """Do work on a new graph, before ``choose`` or ``update`` gets it. It is never compiled.

        It is called if ``plans`` is true and ``needs`` asks for the graph. On changing graphs the
        engine then calls a ``@jit`` class round by round.
        """

    def needs_replan(self, context: Context) -> bool:
        """Whether to call :meth:`replan` before this round's ``choose``."""
        return False

    def replan(self, context: Context) -> None:  # noqa: B027
        """Do work between two rounds, such as solving a program. It is never compiled."""

    def suited_to(self, problem: Problem) -> "Agent":
        """The agent that plays ``problem`` for this one: itself, unless it has another form."""
        return self

    def size_refusal(self, problem: Problem) -> str | None:
        """Why ``problem`` is too large for it, in words that follow "cannot play this problem:"."""
        return None

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        """Why it cannot play on ``graph``, in words that follow "cannot play this problem:".

        It is asked before round 1 about each graph that a problem stores, hidden ones too, and
        never of an agent that is playing.
        """
        return None

    def unmet_assumption(self, game: Game) -> str | None:
        """An assumption of its guarantee that ``assumes`` cannot express and ``game`` breaks."""
        return None

    def metrics(self) -> Mapping[str, ArrayLike]:
        """Numbers or arrays of its own by name, which ``compare(metrics=[name])`` records.

        It is called at each checkpoint, as Python even if the agent is compiled.
        """
        return {}

    def run_notes(self) -> list[str]:
        """What a reader of the results should know about the run that has just ended."""
        return []

    def guarantee(self, instance: Instance) -> Bound | str:
        """The regret bound on an instance that meets ``needs`` and ``assumes``, or why none holds.

        It is for the analyst: it is never called on an agent that is playing.
        """
        return "no regret bound is claimed for it"


def is_built_in(cls: type) -> bool:
    """Whether the class is one of ours, and not a user's."""
    return cls.__module__.startswith("fbg_agents.")


def check_playable(agent: Agent, graph: FeedbackGraph) -> None:
    """Raise the agent's refusal of ``graph``, if it has one."""
    if reason := agent.graph_refusal(graph):
        raise InputError(f"{type(agent).__name__} cannot play this graph: {reason}.")


def agent_rng(seed: int | None) -> np.random.Generator:
    """The agent's random stream in run ``seed``, independent of the env's with that seed."""
    return quick_rng(seed, child=0xA6E47)
