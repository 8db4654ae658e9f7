"""What there is: the envs, the agents, and which fit which."""

import dataclasses
import inspect
import itertools
import textwrap
from typing import Any

import gymnasium as gym

from fbg_agents.core import registry
from fbg_agents.core.agent import Agent
from fbg_agents.core.needs import Needs
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.results.tables import aligned
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.registry import PREFIX, RANKED_IDS, env_ids
from fbg_gym.graphs.convert import GRAPH_FAMILIES
from fbg_gym.losses.convert import LOSS_FAMILIES

_WIDTH = 80
_SHOWN = {"informed": "before a round", "uninformed": "after a round", "hidden": "never"}
_WHEN = {
    "informed": "shown before each round",
    "uninformed": "shown after each round",
    "hidden": "never shown",
}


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
                "summary": _env_summary(env_id, env),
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
    """Each env with a line that describes it, then the names of the agents, graphs and losses."""
    envs = listing["envs"]
    rows = [
        (env["id"], f"{env['n_arms']:,}", f"{env['horizon']:,}", _SHOWN[env["reveal"]])
        for env in envs
    ]
    header, *table = aligned([("env", "arms", "rounds", "graph shown"), *rows], "<>><").split("\n")
    lines = [header, *table[: -len(envs)]]
    for row, env in zip(table[-len(envs) :], envs, strict=True):
        lines += [row, textwrap.indent(textwrap.fill(env["summary"], _WIDTH - 4), "    ")]
    lines.append("")
    lines += _group("Agents", [agent["name"] for agent in listing["agents"]])
    for kind in ("graphs", "losses"):
        lines += _group(f"Named {kind}", listing[kind])
    return "\n".join(
        [
            *lines,
            "",
            f"You may leave out {PREFIX} and -v0, as in `fbg compare social-network`.",
            "`fbg list ENV` shows which agents fit an env, `fbg list --agents` their needs.",
        ]
    )


def agent_table(listing: dict[str, Any]) -> str:
    """The needs and the regret bound of each agent that fits one of the listing's envs."""
    fitting = {name for env in listing["envs"] for name in env["agents"]}
    rows: list[tuple[str, ...]] = [("agent", "needs", "regret")]
    for agent in listing["agents"]:
        if agent["name"] in fitting:
            cells = (textwrap.wrap(agent[key], 34) for key in ("name", "needs", "guarantee"))
            rows += itertools.zip_longest(*cells, fillvalue="")
    return aligned(rows, "<<<")


def details(env: dict[str, Any]) -> str:
    """One env, with the agents that fit it, and the others grouped by the reason."""
    size = f"{env['n_arms']:,} arms, {env['horizon']:,} rounds, {env['reveal']}"
    lines = [f"{env['id']}: {size}", textwrap.fill(env["summary"], _WIDTH), ""]
    lines += _group("Agents that fit", [name for name in env["agents"] if name not in env["notes"]])
    caveats = {name: "; ".join(notes) for name, notes in env["notes"].items()}
    for standing, reasons in ("Runs, but", caveats), ("Refused, as", env["refused"]):
        for reason in dict.fromkeys(reasons.values()):
            names = [name for name in reasons if reasons[name] == reason]
            lines += _group(f"{standing} {reason}", names)
    return "\n".join(lines)


def markdown_table() -> str:
    """Every agent's own declarations, as the docs show them."""
    lines = ["| Name | Needs | Regret | If also | Cost of a round | Source |", "|---" * 6 + "|"]
    for name in registry.names():
        player = as_player(name)
        assumes = _further_assumptions(player.agent) if isinstance(player, AgentPlayer) else ""
        guarantee, cost, source, _ = player.about
        cells = [
            f"`{name}`",
            str(player.needs),
            guarantee,
            assumes,
            cost,
            source,
        ]
        escaped = (cell.replace("|", r"\|").replace("*", r"\*") for cell in cells)
        lines.append(f"| {' | '.join(escaped)} |")
    return "\n".join(lines)


def _further_assumptions(agent: Agent) -> str:
    """What its guarantee assumes beyond its needs, with one word for the usual three."""
    assumes = agent.assumes
    usual = assumes.iid and assumes.independent_graphs and assumes.self_loops
    if usual:
        assumes = dataclasses.replace(
            assumes, iid=False, independent_graphs=False, self_loops=False
        )
    words = ["stochastic"] if usual else []
    if assumes != Needs():
        words.append(str(assumes))
    return ", ".join(words)


def _group(title: str, names: list[str]) -> list[str]:
    """The lines of a title with names under it, or none if there are no names."""
    wrapped = textwrap.wrap(", ".join(names), _WIDTH - 4, break_on_hyphens=False)
    return [textwrap.fill(f"{title}:", _WIDTH), *(f"    {row}" for row in wrapped)] if names else []


def _env_summary(env_id: str, env: gym.Env[Any, Any]) -> str:
    if env_id in RANKED_IDS:
        return f"{RANKED_IDS[env_id]} with its arms ranked, for any RL library."
    if type(env) is FeedbackGraphEnv:  # The three basic ids are one class.
        return f"Any graph and losses, with the graph {_WHEN[env.game.reveal]}."
    return _summary(type(env))


def _summary(documented: Any) -> str:
    return (inspect.getdoc(getattr(documented, "func", documented)) or "").partition("\n")[0]
