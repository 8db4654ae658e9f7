"""The one driver of a single agent, for rounds that come from outside the engine."""

from typing import Any

import numpy as np

from fbg_agents.core import planning, probe
from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import Reset, next_due, program_of
from fbg_agents.engine.compiled_loop import NO_ARM
from fbg_agents.engine.resident_agent import ResidentAgent
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.record_checks import check_arm, checked_context, checked_feedback
from fbg_gym.records import Context, Feedback, Problem


class Driver:
    """Resets an agent, and checks all that goes in and comes out. What it refuses changes nothing.

    A compiled agent stays in native memory between calls. It is written back whenever Python needs
    its attributes: to plan, to be checked against Python, to be pickled or to be looked at.

    The agent must be in the form that ``suited_to`` gives for the problem.
    """

    def __init__(
        self, agent: Agent, problem: Problem, rng: np.random.Generator, reset: Reset | None = None
    ) -> None:
        self.problem = problem
        self._agent = agent
        self._rng = rng
        self._resident: ResidentAgent | None = None
        self._watched = False
        self.reset(reset)

    @property
    def agent(self) -> Agent:
        """The agent.

        Whoever asks may keep it and change it. So from then on its attributes are read and written
        in every call, which is slower.
        """
        self._watched = True
        self.write_back()
        return self._agent

    def reset(self, reset: Reset | None = None) -> None:
        """Start a new episode, by a ``batch_reset`` if given. The random stream goes on."""
        self.write_back()
        self._planned: FeedbackGraph | None = None
        if reset is None or self._watched:
            self._agent.reset(self.problem, self._rng)
        else:
            reset(self._agent, self._rng)

    def choose(self, context: Context) -> int:
        """The agent's arm, or K + the arm that it answers."""
        agent, problem = self._agent, self.problem
        context = checked_context(context, problem)
        if agent.needs.graph == "before":
            if context.graph is None:
                raise InputError(f"{type(agent).__name__} needs the graph before each round.")
            self._plan(context.graph)
        resident = self.resident(context.t)
        if resident is None:
            return next_action(agent, context, problem)
        if problem.takes_answers and (answer := resident.answer()) is not None:
            return answer_action(agent, answer, problem.n_arms)
        try:
            arm = resident.choose(context, True)
        except Exception as error:
            raise self._with_users_line(error, resident, planning.choose, context) from None
        if arm == NO_ARM:
            arm = self._replan_and_choose(context)
        return checked_choice(agent, arm, problem.n_arms)

    def update(self, feedback: Feedback) -> None:
        """Let the agent learn from a round."""
        agent = self._agent
        feedback = checked_feedback(feedback, self.problem)
        if feedback.graph is None and agent.needs.graph != "never":
            raise InputError(f"{type(agent).__name__} needs the graph of each round.")
        if self.problem.self_loops and feedback.arm not in feedback.arms.tolist():
            raise InputError(
                f"The loss of arm {feedback.arm}, which was played, is missing: in this problem "
                "every arm reveals its own loss."
            )
        if agent.needs.graph != "never":
            self._plan(feedback.graph)
        resident = self.resident(feedback.t)
        if resident is None:
            planning.update(agent, feedback)
            return
        try:
            resident.update(feedback)
        except Exception as error:
            raise self._with_users_line(error, resident, planning.update, feedback) from None

    def resident(self, t: int) -> ResidentAgent | None:
        """The compiled form that plays round t, or None if the agent's own methods are called."""
        resident = self._resident
        if resident is not None:
            program = resident.program
            if t < resident.until and (not program.checked or program.is_current()):
                return resident
            self.write_back()
        if self._watched or (found := program_of(self._agent)) is None:
            return None
        until = next_due(self._agent, found, t)
        if t < until:
            self._resident = ResidentAgent(found, self._agent, until)
        return self._resident

    def will_plan(self, graph: FeedbackGraph | None) -> bool:
        """Whether the agent has yet to plan on ``graph``. None stands for any new graph."""
        plans = self._agent.plans and self._agent.needs.graph != "never"
        return plans and (graph is None or graph is not self._planned)

    def write_back(self) -> None:
        """Bring the agent's attributes up to date, and drop its compiled form."""
        if self._resident is not None:
            self._resident.write_back()
            self._resident = None

    def __getstate__(self) -> dict[str, Any]:
        self.write_back()
        return vars(self)

    def _plan(self, graph: FeedbackGraph | None) -> None:
        if self.will_plan(graph):
            self.write_back()
            planning.disclose(self._agent, graph)
            self._planned = graph

    def _with_users_line(
        self, error: Exception, resident: ResidentAgent, step: probe.Step, record: Any
    ) -> Exception:
        """The error that compiled code has raised, or Python's, whose traceback leads to a line."""
        if not resident.program.has_user_code:
            return error
        self.write_back()
        return probe.with_users_line(error, self._agent, step, record)

    def _replan_and_choose(self, context: Context) -> Any:
        self.write_back()
        self._agent.replan(context)
        resident = self.resident(context.t)
        if resident is None:
            planning.mark_prepared(self._agent, context)
            return self._agent.choose(context)
        return resident.choose(context, False)


def next_action(agent: Agent, context: Context, problem: Problem) -> int:
    """The agent's arm, or K + the arm that it answers where the problem takes answers."""
    if problem.takes_answers and (answer := agent.answer()) is not None:
        return answer_action(agent, answer, problem.n_arms)
    return checked_choice(agent, planning.choose(agent, context), problem.n_arms)


def checked_choice(agent: Agent, arm: Any, n_arms: int) -> int:
    """What the agent chose, as an int, if it is an arm."""
    if type(arm) is int and 0 <= arm < n_arms:
        return arm
    return check_arm(arm, n_arms, f"{type(agent).__name__}'s choice")


def answer_action(agent: Agent, answer: Any, n_arms: int) -> int:
    """The action that stops and names the arm ``answer``."""
    return n_arms + check_arm(answer, n_arms, f"{type(agent).__name__}'s answer")
