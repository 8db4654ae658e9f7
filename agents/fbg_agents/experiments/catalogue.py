"""What there is: the envs, the agents, and which fit which."""

import inspect
import textwrap
from typing import Any

import gymnasium as gym

from fbg_agents.core import registry
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.entries import as_player
from fbg_agents.results.tables import aligned
from fbg_gym.envs.registry import PREFIX, env_ids
from fbg_gym.graphs.convert import GRAPH_FAMILIES
from fbg_gym.losses.convert import LOSS_FAMILIES


def catalogue(ids: list[str] | None = None) -> dict[str, Any]:
    """The agents and the envs (all, or ``ids``), with who can play each env as it comes."""
    players = {name: as_player(name) for name in registry.names()}
    envs = []
    for env_id in ids or env_ids():
        env = gym.make(env_id).unwrapped
        game = env.get_wrapper_attr("game")
        refusals = {name: player.refusal(game) for name, player in players.items()}
        fits = [name for name, reason in refusals.items() if reason is None]
        envs.append(
            {
                "id": env_id,
                "summary": _summary(type(env)),
                "reveal": game.reveal,
                "n_arms": game.n_arms,
                "horizon": game.horizon,
                "agents": fits,
                "notes": {name: notes for name in fits if (notes := players[name].notes(game))},
                "refused": {name: reason for name, reason in refusals.items() if reason},
            }
        )
    agents = [
        {
            "name": name,
            "summary": _summary(registry.factories()[name]),
            "needs": str(player.needs),
            **player.about._asdict(),
        }
        for name, player in players.items()
    ]
    families = {"graphs": list(GRAPH_FAMILIES), "losses": list(LOSS_FAMILIES)}
    return {"version": 1, "envs": envs, "agents": agents, **families}


def overview(listing: dict[str, Any]) -> str:
    """Every env with the agents that fit it, then every agent with its needs."""
    lines = [f"Envs ({PREFIX} and -v0 may be left out), and the agents that fit them", ""]
    for env in listing["envs"]:
        fits = ", ".join(name + "*" * (name in env["notes"]) for name in env["agents"])
        lines += [_heading(env), _indented(fits)]
    lines += [
        "",
        "* It runs, with a caveat such as a void guarantee. `fbg list ENV` says more.",
        "",
    ]
    rows = [(agent["name"], agent["needs"], agent["guarantee"]) for agent in listing["agents"]]
    lines += [aligned([("agent", "needs", "regret"), *rows], "<<<"), ""]
    for kind in ("graphs", "losses"):
        lines += [f"Named {kind}", _indented(", ".join(listing[kind]))]
    return "\n".join(lines)


def details(env: dict[str, Any]) -> str:
    """One env, with each agent's standing on it and the reason."""
    rows = [(name, "yes", "; ".join(env["notes"].get(name, []))) for name in env["agents"]]
    rows += [(name, "no", reason) for name, reason in env["refused"].items()]
    return "\n".join(
        [_heading(env), env["summary"], "", aligned([("agent", "fits", "note"), *rows], "<<<")]
    )


def markdown_table() -> str:
    """Every agent's own declarations, as the docs show them."""
    lines = ["| Name | Needs | Regret | If also | Cost of a round | Source |", "|---" * 6 + "|"]
    for name in registry.names():
        player = as_player(name)
        assumes = str(player.agent.assumes) if isinstance(player, AgentPlayer) else ""
        guarantee, cost, source = player.about
        cells = [
            f"`{name}`",
            str(player.needs),
            guarantee,
            assumes.replace("nothing", ""),
            cost,
            source,
        ]
        escaped = (cell.replace("|", r"\|").replace("*", r"\*") for cell in cells)
        lines.append(f"| {' | '.join(escaped)} |")
    return "\n".join(lines)


def _heading(env: dict[str, Any]) -> str:
    return f"{env['id']}: {env['n_arms']:,} arms, {env['horizon']:,} rounds, {env['reveal']}"


def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 92, break_on_hyphens=False), "    ")


def _summary(documented: Any) -> str:
    return (inspect.getdoc(getattr(documented, "func", documented)) or "").partition("\n")[0]
