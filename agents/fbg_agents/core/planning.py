"""Calls an agent's ``plan`` and ``replan`` when they are due, with or without ``@jit``.

Whatever drives an agent calls :func:`choose` and :func:`update` in place of the agent's methods.
"""

from typing import Any

from fbg_agents.core.agent import Agent
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Context, Feedback


def choose(agent: Agent, context: Context) -> Any:
    """``agent.choose(context)``, after any planning that is due."""
    if has_hooks(agent) and not _runs_own_hooks(agent.choose):
        if context.t == 1 and not _runs_own_hooks(agent.reset):
            forget_plans(agent)
        prepare_choice(agent, context)
    return agent.choose(context)


def update(agent: Agent, feedback: Feedback) -> None:
    """``agent.update(feedback)``, after any planning that is due."""
    if agent.plans and agent.needs.graph != "never":
        disclose(agent, feedback.graph)
    agent.update(feedback)


def has_hooks(agent: Agent) -> bool:
    """Whether the agent, once reset, plans at all. If not, its methods can be called directly."""
    return agent.plans or type(agent).needs_replan is not Agent.needs_replan


def prepare_choice(agent: Agent, context: Context) -> None:
    """Plan and replan for a round. A second call in that round, by ``super()``, does nothing."""
    if agent.needs.graph == "before":
        disclose(agent, context.graph)
    if vars(agent).get("_prepared_round") != context.t:
        mark_prepared(agent, context)
        if agent.needs_replan(context):
            agent.replan(context)


def mark_prepared(agent: Agent, context: Context) -> None:
    """Record that ``needs_replan`` has been asked in this round."""
    vars(agent)["_prepared_round"] = context.t


def disclose(agent: Agent, graph: FeedbackGraph | None) -> None:
    """Let an agent that needs the graph plan on it, if it is new."""
    if graph is None:
        raise InputError(
            f"{type(agent).__name__} needs the graph {agent.needs.graph} each round, got None."
        )
    if agent.plans and graph != vars(agent).get("_planned"):
        agent.plan(graph)
        vars(agent)["_planned"] = graph


def forget_plans(agent: Agent) -> None:
    """Start an episode: every graph is new again."""
    vars(agent).update(_planned=None, _prepared_round=0)


def _runs_own_hooks(method: Any) -> bool:
    """The methods that ``@jit`` gives a class do, so that it can be driven by hand too."""
    return hasattr(method, "is_jit_entry")
