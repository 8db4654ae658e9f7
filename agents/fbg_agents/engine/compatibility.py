"""Which agents can play which problems."""

from fbg_agents.core.agent import Agent
from fbg_gym.game import Game
from fbg_gym.graphs.process import StoredGraphs
from fbg_gym.setting import Setting

_UNBOUNDED = frozenset({"gaussian", "identification"})
"""The settings whose agents' guarantees allow for losses outside [0, 1]."""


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


def notes(agent: Agent, game: Game) -> list[str]:
    """What the results should say of ``agent``: a void guarantee, or what it ignores."""
    form = agent.suited_to(game.problem)
    if void := void_guarantee(agent, game):
        return [void]
    return [setting.caveat for setting in _ignored_settings(form, game) if setting.caveat]


def void_guarantee(agent: Agent, game: Game) -> str | None:
    """Why the guarantee of ``agent`` does not cover ``game``, or None if its assumptions hold."""
    facts = game.facts
    form = agent.suited_to(game.problem)
    has_guarantee = form.about.guarantee != "none"
    void = "its guarantee is void here: "
    for setting in _ignored_settings(form, game):
        if setting.caveat and not setting.keeps_guarantees:
            return void + setting.caveat if has_guarantee else setting.caveat
    if has_guarantee and not facts.unit_losses and _UNBOUNDED.isdisjoint(form.settings):
        return f"{void}it assumes losses in [0, 1]"
    if unmet := form.assumes.unmet(facts):
        return f"{void}it assumes {' and '.join(unmet)}"
    if reason := form.unmet_assumption(game):
        return f"{void}it assumes {reason}"
    if facts.setting in form.settings and facts.setting not in agent.settings:
        return f"it plays in its form for the {facts.setting} setting, which claims no bound"
    return None


def _ignored_settings(agent: Agent, game: Game) -> list[Setting]:
    """The settings of ``game`` that ``agent`` is not written for, the outermost first."""
    return [setting for setting in reversed(game.settings) if setting.name not in agent.settings]


def _graph_refusal(agent: Agent, game: Game) -> str | None:
    if type(agent).graph_refusal is Agent.graph_refusal:
        return None
    if game.graphs.constant is not None:
        return agent.graph_refusal(game.graphs.constant)
    stream = game.run(0).graphs
    graphs = dict.fromkeys(stream.graphs) if isinstance(stream, StoredGraphs) else {}
    return next(filter(None, map(agent.graph_refusal, graphs)), None)
