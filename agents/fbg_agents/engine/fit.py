"""Which agents can play which problems."""

from fbg_agents.core.agent import Agent
from fbg_gym.game import Game
from fbg_gym.graphs.process import StoredGraphs
from fbg_gym.records import Problem

_CAVEATS = {
    "noisy": "it ignores the noisy observations",
    "gaussian": "it assumes exact losses in [0, 1]",
    "sleeping": "it assumes that every arm is always awake",
    "base-arms": "it ignores the base arms",
}
"""The settings that an agent for the standard one can play too, and what that gives up."""


def suited(agent: Agent, problem: Problem) -> Agent:
    """The form of ``agent`` that plays ``problem``, such as UCB-N's form for base arms."""
    if problem.setting == "base-arms":
        from fbg_agents.extensions.base_arms import base_arm_form

        agent = base_arm_form(agent)
    return agent.suited_to(problem)


def refusal(agent: Agent, game: Game) -> str | None:
    """Why ``agent`` cannot play ``game``, or None if it can."""
    facts, agent = game.facts, suited(agent, game.problem)
    if facts.setting not in agent.settings:
        if "standard" not in agent.settings or facts.setting not in _CAVEATS:
            written_for = " or ".join(name for name in agent.settings if name != "switching")
            return f"it plays the {written_for or 'switching'} setting, not the {facts.setting} one"
        if facts.setting == "gaussian" and _needs_bounded_losses(agent):
            return "it needs losses in [0, 1], and Gaussian observations are unbounded"
    unmet = agent.needs.unmet(facts)
    if not unmet:
        return _graph_refusal(agent, game)
    reason = f"it needs {' and '.join(unmet)}"
    if agent.needs.graph != "never" and unmet[0].startswith("the graph"):
        reason += f", but reveal is {facts.reveal!r}"
    if agent.needs.self_loops and game.graphs.loopless_arm is not None:
        reason += f"; arm {game.labels[game.graphs.loopless_arm]!r} has no self-loop"
    return reason


def void_guarantee(agent: Agent, game: Game) -> str | None:
    """Why the guarantee of ``agent`` does not cover ``game``, or None if its assumptions hold."""
    facts, form = game.facts, suited(agent, game.problem)
    void = "" if form.about.guarantee == "none" else "its guarantee is void here: "
    if facts.switching_cost and "switching" not in form.settings:
        return f"{void}it assumes that switching arms is free"
    if facts.setting not in form.settings and facts.setting in _CAVEATS:
        return void + _CAVEATS[facts.setting]
    unmet = form.assumes.unmet(facts)
    if unmet:
        return f"its guarantee is void here: it assumes {' and '.join(unmet)}"
    if reason := form._unmet_assumption(game):
        return f"its guarantee is void here: it assumes {reason}"
    if facts.setting not in agent.settings:
        return f"it plays in its form for the {facts.setting} setting, which claims no bound"
    return None


def _needs_bounded_losses(agent: Agent) -> bool:
    """Of our own rules, only those that just average can do without. A user's is trusted."""
    from fbg_agents.stochastic import UCB1, UCBN, GreedyN, Uniform

    agent = getattr(agent, "inner", agent)
    packages = "adversarial", "stochastic", "learned", "extensions"
    ours = tuple(f"fbg_agents.{package}" for package in packages)
    built_in = any(cls.__module__.startswith(ours) for cls in type(agent).__mro__)
    averages = type(agent) in (UCB1, UCBN, GreedyN, Uniform)
    return built_in and not averages and "gaussian" not in agent.settings


def _graph_refusal(agent: Agent, game: Game) -> str | None:
    if type(agent).graph_refusal is Agent.graph_refusal:
        return None
    if game.graphs.constant is not None:
        return agent.graph_refusal(game.graphs.constant)
    stream = game.run(0).graphs
    graphs = dict.fromkeys(stream.graphs) if isinstance(stream, StoredGraphs) else {}
    return next(filter(None, map(agent.graph_refusal, graphs)), None)
