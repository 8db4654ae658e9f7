"""Which agents can play which problems."""

from fbg_agents.agent import Agent
from fbg_gym.game import Game
from fbg_gym.graphs.process import StoredGraphs


def refusal(agent: Agent, game: Game) -> str | None:
    """Why ``agent`` cannot play ``game``, or None if it can."""
    facts = game.facts
    if facts.setting not in agent.settings:
        return f"it plays the {' or '.join(agent.settings)} setting, not the {facts.setting} one"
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
    unmet = agent.assumes.unmet(game.facts)
    return f"its guarantee is void here: it assumes {' and '.join(unmet)}" if unmet else None


def _graph_refusal(agent: Agent, game: Game) -> str | None:
    if type(agent).graph_refusal is Agent.graph_refusal:
        return None
    if game.graphs.constant is not None:
        return agent.graph_refusal(game.graphs.constant)
    stream = game.run(0).graphs
    graphs = dict.fromkeys(stream.graphs) if isinstance(stream, StoredGraphs) else {}
    return next(filter(None, map(agent.graph_refusal, graphs)), None)
