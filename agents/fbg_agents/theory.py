"""What theory says about a problem: each agent's guarantee, and the lower bounds."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.inheritance import guarantee_of
from fbg_agents.engine import compatibility
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.engine.task import Task, check_seeds
from fbg_agents.experiments.make_policy import game_of
from fbg_agents.experiments.resolve_agents import as_player, as_players
from fbg_agents.identification.allocation import characteristic_time
from fbg_agents.lower_bounds import c_mu, c_star, d_star
from fbg_gym.game import Game
from fbg_gym.graphs import invariants
from fbg_gym.losses import Bernoulli

__all__ = [
    "Bound",
    "bounds",
    "c_mu",
    "c_star",
    "characteristic_time",
    "d_star",
    "guarantee",
    "lower_bounds",
]


def guarantee(agent: Any, env: Any, *, seeds: int | Iterable[int] = 1) -> Bound | str:
    """An agent's regret bound on a problem, or the assumption that fails, in words.

    Args:
        agent: Anything that :func:`fbg_agents.compare` takes as one agent.
        env: An env, or an id.
        seeds: A bound that depends on the instance is averaged over those of these seeds. Give the
            seeds of the runs that it is to be drawn beside.

    Example:
        >>> bound = guarantee("exp3-set", "FeedbackGraph-FullInformation-v0")
        >>> bound.kind, bound.curve(np.array([1000])).round(1).tolist()
        ('finite-time', [67.9])
        >>> guarantee("ucb-n", "FeedbackGraph-Pricing-v0")
        'its guarantee is void here: it assumes graphs that do not depend on the losses'
    """
    game = _game(env)
    player = as_player(agent)
    if reason := player.refusal(game):
        return f"it cannot play this problem: {reason}"
    if not isinstance(player, AgentPlayer):
        return "no regret bound is claimed for it"
    if void := compatibility.void_guarantee(player.agent, game):
        return void
    form = player.agent.suited_to(game.problem)
    return _averaged(functools.partial(guarantee_of, form), game, seeds)


def lower_bounds(env: Any, *, seeds: int | Iterable[int] = 1) -> dict[str, Bound]:
    """The lower bounds that apply to a problem with a fixed graph, by name.

    ``"minimax"`` is the rate that the worst losses force on this graph; these losses may be far
    easier. ``"LP lower bound"`` is c_mu ln t, for Bernoulli losses: in the limit, it binds every
    learner that does well on all such losses. Finite runs may lie below both.
    """
    game = _game(env)
    if game.settings or not game.facts.fixed_graph:
        return {}
    found = {"minimax": _averaged(_minimax, game, seeds)}
    if game.facts.self_loops:
        found["LP lower bound"] = _averaged(_lp_bound, game, seeds)
    return {name: bound for name, bound in found.items() if isinstance(bound, Bound)}


def bounds(env: Any, agents: Any, *, seeds: int | Iterable[int] = 1) -> dict[str, Bound | str]:
    """Each agent's guarantee and the lower bounds, as ``Results.plot(bounds=...)`` takes them."""
    game = _game(env)
    seeds = check_seeds(seeds)
    players = as_players(agents)
    upper = {label: guarantee(player, game, seeds=seeds) for label, player in players.items()}
    return {**upper, **lower_bounds(game, seeds=seeds)}


def _game(env: Any) -> Game:
    if isinstance(env, str):
        return Task.create(env, {}).game
    return env if hasattr(env, "facts") else game_of(env)


def _averaged(
    bound_on: Callable[[Instance], Bound | str], game: Game, seeds: int | Iterable[int]
) -> Bound | str:
    found = []
    for seed in check_seeds(seeds):
        bound = bound_on(Instance(game, seed))
        if isinstance(bound, str):
            return bound
        found.append(bound)
    return Bound(
        found[0].formula,
        found[0].kind,
        lambda t: np.mean([bound.curve(np.asarray(t, float)) for bound in found], axis=0),
    )


def _minimax(instance: Instance) -> Bound | str:
    graph = instance.graph
    if graph is None or graph.n_arms == 1:
        return "there is nothing to learn"
    kind = invariants.observability(graph)
    if kind == "unobservable":
        return Bound("t/4", "rate only", lambda t: t / 4)
    if kind == "weak":
        size = instance.invariant(invariants.weak_domination_number, graph).lower
        return Bound("wdom^(1/3) t^(2/3)", "rate only", lambda t: np.cbrt(size * t**2))
    alpha = instance.invariant(invariants.independence_number, graph).lower
    return Bound("sqrt(alpha t)", "rate only", lambda t: np.sqrt(alpha * t))


def _lp_bound(instance: Instance) -> Bound | str:
    if not isinstance(instance.losses, Bernoulli):
        return "it is for Bernoulli losses"
    assert instance.means is not None
    constant = c_mu(instance.graph, instance.means)
    return Bound("c_mu ln t", "asymptotic", lambda t: constant * np.log(t))
