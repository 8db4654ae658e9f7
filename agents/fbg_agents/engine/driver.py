"""The one driver of a single agent, for rounds that come from outside the engine."""

from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_gym.errors import InputError
from fbg_gym.record_checks import check_arm, checked_context, checked_feedback
from fbg_gym.records import Context, Feedback, Problem


class Driver:
    """Resets an agent, and checks all that goes in and comes out. What it refuses changes nothing.

    Attributes:
        agent: The agent, in its form for the problem.
    """

    def __init__(self, agent: Agent, problem: Problem, rng: np.random.Generator) -> None:
        self.agent, self.problem = agent.suited_to(problem), problem
        self.agent.reset(problem, rng)

    def choose(self, context: Context) -> int:
        """The agent's arm, or K + the arm that it answers."""
        context = checked_context(context, self.problem)
        if context.graph is None and self.agent.needs.graph == "before":
            raise InputError(f"{type(self.agent).__name__} needs the graph before each round.")
        return next_action(self.agent, context, self.problem)

    def update(self, feedback: Feedback) -> None:
        """Let the agent learn from a round."""
        feedback = checked_feedback(feedback, self.problem)
        if feedback.graph is None and self.agent.needs.graph != "never":
            raise InputError(f"{type(self.agent).__name__} needs the graph of each round.")
        if self.problem.self_loops and feedback.arm not in feedback.arms:
            raise InputError(
                f"The loss of arm {feedback.arm}, which was played, is missing: in this problem "
                "every arm reveals its own loss."
            )
        self.agent.update(feedback)


def next_action(agent: Agent, context: Context, problem: Problem) -> int:
    """The agent's arm, or K + the arm that it answers where the problem takes answers."""
    if problem.takes_answers and (answer := agent.answer()) is not None:
        return answer_action(agent, answer, problem.n_arms)
    arm = agent.choose(context)
    if type(arm) is int and 0 <= arm < problem.n_arms:
        return arm
    return check_arm(arm, problem.n_arms, f"{type(agent).__name__}'s choice")


def answer_action(agent: Agent, answer: Any, n_arms: int) -> int:
    """The action that stops and names the arm ``answer``."""
    return n_arms + check_arm(answer, n_arms, f"{type(agent).__name__}'s answer")
