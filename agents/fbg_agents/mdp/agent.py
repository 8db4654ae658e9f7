"""The interface of every learner in an MDP, ours and the user's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.core.agent import About
from fbg_agents.core.needs import Needs
from fbg_gym.mdp import MDPFeedback, MDPProblem
from fbg_gym.mdp.game import MDPGame


class MDPAgent(ABC):
    """A learner in an episodic MDP. Subclass it, and it goes into ``compare`` and ``make``.

    It commits to a policy before each episode, which is what lets its regret be computed exactly.

    Attributes:
        needs: What it cannot play without, such as ``Needs(graph="before")`` to read
            ``problem.graph``. Other problems are refused before the first step.
        more_is_better: The names in :meth:`metrics` of which a greater value is the better one.

    Example:
        >>> class Myopic(MDPAgent):
        ...     def reset(self, problem, rng):
        ...         self.length = problem.episode_length
        ...         self.total = np.zeros((problem.n_states, problem.n_actions))
        ...         self.count = np.zeros((problem.n_states, problem.n_actions))
        ...
        ...     def plan(self, episode):
        ...         best = np.argmin(self.total / np.maximum(self.count, 1), axis=1)
        ...         return np.tile(best, (self.length, 1))
        ...
        ...     def update(self, feedback):
        ...         self.total[feedback.states, feedback.actions] += feedback.losses
        ...         self.count[feedback.states, feedback.actions] += 1
    """

    needs: Needs = Needs()
    about: About = About()
    more_is_better: tuple[str, ...] = ()

    def reset(self, problem: MDPProblem, rng: np.random.Generator) -> None:
        """Forget everything and get ready for the first episode. Draw from ``rng`` alone."""
        self.problem = problem
        self.rng = rng

    @abstractmethod
    def plan(self, episode: int) -> ArrayLike:
        """The policy of an episode, counted from 1: H x S actions, or H x S x A probabilities.

        It is copied, so nothing that is learned during the episode changes it.
        """

    def update(self, feedback: MDPFeedback) -> None:  # noqa: B027
        """Learn from a step."""

    def metrics(self) -> Mapping[str, ArrayLike]:
        """Numbers or arrays of its own by name, which ``compare(metrics=[name])`` records.

        It is called at the end of each episode that holds a checkpoint.
        """
        return {}

    def unmet_assumption(self, game: MDPGame) -> str | None:
        """An assumption of its guarantee that ``game`` or its own options break."""
        return None

    def run_notes(self) -> list[str]:
        """What a reader of the results should know about the run that has just ended."""
        return []
