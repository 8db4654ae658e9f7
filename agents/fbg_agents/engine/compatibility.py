"""Which agents can play which problems."""

from fbg_agents.core.agent import Agent
from fbg_gym.game import Game
from fbg_gym.graphs.process import StoredGraphs


def refusal(agent: Agent, game: Game) -> str | None:
    """Why ``agent`` cannot play ``game``, or None if it can."""
    facts = game.facts
    agent = agent.suited_to(game.problem)
    setting = game.setting
    if setting.name not in agent.settings and not ("standard" in agent.settings and setting.caveat):
        bare = ", which has no features" if agent.needs.features and not facts.n_features else ""
        return f"it plays the {agent.settings[0]} setting, not the {setting.name} one{bare}"
    if facts.takes_answers and not agent.can_answer():
        return "it never stops to name the best arm, which an agent does in answer()"
    if agent.unit_losses and not facts.unit_losses:
        return "it needs losses in [0, 1], and these observations are unbounded"
    unmet = agent.needs.unmet(facts)
    if not unmet:
        return agent.size_refusal(game.problem) or _graph_refusal(agent, game)
    reason = f"it needs {' and '.join(unmet)}"
    if agent.needs.graph != "never" and unmet[0].startswith("the graph"):
        reason += f", but reveal is {facts.reveal!r}"
    if agent.needs.self_loops and game.graphs.loopless_arm is not None:
        reason += f"; arm {game.labels[game.graphs.loopless_arm]!r} has no self-loop"
    return reason


def void_guarantee(agent: Agent, game: Game) -> str | None:
    """Why the guarantee of ``agent`` does not cover ``game``, or None if its assumptions hold."""
    facts = game.facts
    form = agent.suited_to(game.problem)
    void = "" if form.about.guarantee == "none" else "its guarantee is void here: "
    for setting in reversed(game.settings):
        if setting.name not in form.settings and setting.caveat:
            return void + setting.caveat
    unmet = form.assumes.unmet(facts)
    if unmet:
        return f"its guarantee is void here: it assumes {' and '.join(unmet)}"
    if reason := form.unmet_assumption(game):
        return f"its guarantee is void here: it assumes {reason}"
    if facts.setting not in agent.settings:
        return f"it plays in its form for the {facts.setting} setting, which claims no bound"
    return None


def _graph_refusal(agent: Agent, game: Game) -> str | None:
    if type(agent).graph_refusal is Agent.graph_refusal:
        return None
    if game.graphs.constant is not None:
        return agent.graph_refusal(game.graphs.constant)
    stream = game.run(0).graphs
    graphs = dict.fromkeys(stream.graphs) if isinstance(stream, StoredGraphs) else {}
    return next(filter(None, map(agent.graph_refusal, graphs)), None)
