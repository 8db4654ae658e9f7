"""An agent on live data: the user plays the world, and there is no env."""

import copy
import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng, check_playable
from fbg_agents.core.copying import PicklesCode
from fbg_agents.core.needs import PROMISES
from fbg_agents.engine.driver import Driver
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments import online_names
from fbg_agents.experiments.resolve_agents import as_player, label_of
from fbg_gym.errors import InputError, check_choice, check_flag, check_int, unknown
from fbg_gym.graphs import FeedbackGraph, as_graph
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.labels import checked_labels
from fbg_gym.limits import MAX_ARMS
from fbg_gym.records import REVEALS, Context, Feedback, Problem, Reveal

By = Literal["name", "number"] | None

_GRAPH_PROMISES: dict[str, Callable[[FeedbackGraph], bool]] = {
    "self_loops": lambda graph: bool(graph.has_self_loop.all()),
    "undirected": lambda graph: graph.symmetric,
    "full_information": lambda graph: len(graph.rows.indices) == graph.n_arms**2,
}
"""The promises of ``Problem`` that one graph can break, each with its test."""


class Learner(PicklesCode):
    """An agent that you feed yourself, made by :func:`online`. It can be pickled at any point.

    A call with bad input raises an ``InputError``, and leaves the learner as it was.

    Attributes:
        labels: The name of each arm.
        t: The number of rounds observed.
    """

    def __init__(
        self,
        agent: Agent,
        problem: Problem,
        labels: Sequence[Hashable],
        graph: FeedbackGraph | None,
        seed: int | None,
    ) -> None:
        self.labels = labels
        self.t = 0
        self._name = type(agent).__name__
        self._takes_awake = "sleeping" in agent.settings
        self._takes_features = _takes_features(agent)
        self._template = agent  # It never plays.
        self._seed = seed
        self._fixed = graph
        self._arms = online_names.ArmNames(labels)
        self._feature_names: tuple[Hashable, ...] | None = None
        self._driver = self._new_driver(problem)
        self._open: tuple[int, Context] | None = None  # The arm chosen, until it is observed.

    @property
    def agent(self) -> Agent:
        """The agent, with all that it has learnt. Keeping it up to date slows later rounds."""
        return self._driver.agent

    def choose(
        self,
        graph: Any = None,
        *,
        awake: Iterable[Any] | None = None,
        features: Any = None,
        by: By = None,
        **unexpected: Any,
    ) -> int:
        """The number of the arm to play. Until :meth:`observe` is called, it stays the same.

        Args:
            graph: This round's graph, if graphs change and ``reveal`` is ``"informed"``.
            awake: The arms that may be played, by number or name, for an agent of the sleeping
                setting. By default all may.
            features: What describes this round, for a contextual agent: a list of numbers, or a
                dict or a Series of them. The first round decides their number and their names.
            by: As in :meth:`observe`, for ``awake``.
        """
        if unexpected:
            raise unknown("argument of choose:", min(unexpected), ["graph", "awake", "features"])
        if self.t == self._driver.problem.horizon:
            raise InputError(f"All {self.t:,} rounds of the horizon have been played.")
        context = Context(self.t + 1)
        if graph is not None or self._open is None:
            context.graph = self._graph(graph, "informed")
        if awake is not None:
            context.awake = self._awake(awake, by)
        driver, names = self._driver, self._feature_names
        if features is not None:
            self._check_takes_features()
            is_first = self.t == 0 and self._open is None
            if is_first:
                names = online_names.feature_names(features)
            context.features = online_names.feature_values(features, names)
            if is_first:
                count = len(context.features)
                driver = self._new_driver(dataclasses.replace(driver.problem, n_features=count))
        if self._open is not None:
            _check_same_round(context, self._open[1])
            return self._open[0]
        arm = driver.choose(context)
        if context.awake is not None and arm not in context.awake:
            raise InputError(f"{self._name} chose arm {self.labels[arm]!r}, which is not awake.")
        self._driver = driver
        self._feature_names = names
        self._open = arm, context
        return arm

    def observe(self, losses: Mapping[Any, float], graph: Any = None, *, by: By = None) -> None:
        """Hand in what the chosen arm revealed.

        Args:
            losses: A loss in [0, 1] for each revealed arm, by the arm's number or name.
            graph: This round's graph, if graphs change and ``reveal`` is ``"uninformed"``.
            by: What the keys are. It is needed only if some arm is named by another's number.
        """
        if self._open is None:
            raise InputError("No arm has been chosen for this round; call choose() first.")
        arm, context = self._open
        seen = self._arms.losses(losses, by)
        shown = self._graph(graph, "uninformed") or context.graph
        revealed: Any = sorted(seen)  # The driver turns both lists into arrays.
        self._check_revealed(arm, revealed, shown or self._fixed, context)
        values: Any = [seen[each] for each in revealed]
        self._driver.update(Feedback(context.t, arm, revealed, values, shown))
        self.t = context.t
        self._open = None

    def _new_driver(self, problem: Problem) -> Driver:
        if reason := self._template.size_refusal(problem):
            raise InputError(f"{self._name} cannot play this problem: {reason}.")
        agent = copy.deepcopy(self._template).suited_to(problem)
        return Driver(agent, problem, agent_rng(self._seed))

    def _awake(self, given: Any, by: By) -> Any:
        awake = self._arms.awake(given, by)
        if not self._takes_awake and awake != list(range(len(self.labels))):
            raise InputError(
                f"{self._name} ignores which arms are awake, and could choose one that is asleep. "
                "Use auer-n or ucb-slg. A class of your own that reads context.awake says so with "
                "settings = ('standard', 'sleeping')."
            )
        return np.array(awake, np.int32)

    def _check_takes_features(self) -> None:
        if not self._takes_features:
            raise InputError(
                f"{self._name} ignores features. Leave them out, or use a contextual agent such as "
                "lin-ucb-n. A class of your own that reads context.features says so with "
                "settings = ('contextual',)."
            )

    def _check_revealed(
        self, arm: int, given: list[int], graph: FeedbackGraph | None, context: Context
    ) -> None:
        """Refuse any other losses than ``arm`` reveals. Those of sleeping arms may be left out."""
        if graph is not None:
            indptr, indices = graph.rows
            revealed = indices[indptr.item(arm) : indptr.item(arm + 1)].tolist()
        elif self._driver.problem.full_information:
            revealed = list(range(len(self.labels)))
        else:
            return
        if given == revealed:
            return
        played = f"the arm played, {self.labels[arm]!r},"
        missing = set(revealed).difference(given)
        if context.awake is not None:
            missing.intersection_update(context.awake.tolist())
        if extra := set(given).difference(revealed):
            name = self.labels[min(extra)]
            raise InputError(f"Arm {name!r} is given, but {played} does not reveal it.")
        if missing:
            name = self.labels[min(missing)]
            raise InputError(f"Arm {name!r} is missing, but {played} reveals it: give its loss.")

    def _graph(self, given: Any, moment: Reveal) -> FeedbackGraph | None:
        """The graph that the agent is shown at this moment of the round."""
        problem = self._driver.problem
        if self._fixed is not None or problem.reveal != moment:
            if given is not None:
                raise InputError(
                    f"A graph is given here only if online() got reveal={moment!r} and no graph."
                )
            return self._fixed if problem.reveal == moment else None
        if given is None:
            raise InputError(f"With reveal={moment!r}, this call needs the round's graph=.")
        graph = as_graph(given, "add" if problem.self_loops else "as-given")
        if graph.n_arms != problem.n_arms:
            raise InputError(f"The graph has {graph.n_arms} arms, not {problem.n_arms}.")
        graph = online_names.in_order(graph, self.labels)
        _check_promises(graph, vars(problem))
        check_playable(self._template, graph)
        if problem.fixed_graph:
            raise InputError("With fixed_graph=True, give the graph to online() itself.")
        return graph


def online(
    agent: Any,
    *,
    n_arms: int | None = None,
    labels: Iterable[Hashable] | None = None,
    graph: Any = None,
    horizon: int | None = None,
    reveal: Reveal | None = None,
    self_loops: bool | SelfLoops = True,
    seed: int | None = None,
    **promises: bool,
) -> Learner:
    """Play a bandit agent on losses that you hand in, round by round.

    Args:
        agent: A name with options, ``"file.py:Class"``, an agent class or an instance.
        n_arms: K, unless ``labels`` or ``graph`` give it.
        labels: A name for each arm, unless the graph has them.
        graph: The graph of every round, in any form that an env takes a fixed one.
        horizon: The number of rounds, which some agents need.
        reveal: ``"informed"`` if there is a graph, and else ``"hidden"``. For graphs that change,
            give ``"informed"`` or ``"uninformed"`` and no graph.
        self_loops: Whether every arm reveals its own loss. False keeps a graph as it is given.
        seed: Seeds the agent's own random stream, as in run ``seed`` of :func:`compare`.
        **promises: Other promises of :class:`Problem`, such as ``iid=True``.

    Example:
        >>> learner = online("ucb-n", labels=["red", "blue"], seed=0)
        >>> arm = learner.choose()
        >>> learner.observe({"red": 0.3, "blue": 1.0})
        >>> learner.labels[learner.choose()]
        'red'
    """
    name = label_of(agent)
    player = as_player(agent)
    if not isinstance(player, AgentPlayer):
        raise InputError(f"{name} is no bandit agent; it plays only in an env.")
    if unexpected := promises.keys() - PROMISES:
        known = [*PROMISES, *(online.__kwdefaults__ or ())]
        raise unknown("option of online:", min(unexpected), known)
    facts: dict[str, Any] = {key: check_flag(key, value) for key, value in promises.items()}
    modes = {"add": True, "as-given": False}
    facts["self_loops"] = check_flag("self_loops", modes.get(str(self_loops), self_loops))
    fixed = None if graph is None else as_graph(graph, "add" if facts["self_loops"] else "as-given")
    names = _names(n_arms, labels, fixed)
    if fixed is not None:
        fixed = online_names.in_order(fixed, names)
        _check_promises(fixed, promises)
        facts.setdefault("independent_graphs", True)
        facts |= {promise: holds(fixed) for promise, holds in _GRAPH_PROMISES.items()}
        facts["fixed_graph"] = True
    if reveal is None:
        reveal = "hidden" if fixed is None else "informed"
    problem = Problem(
        n_arms=len(names),
        horizon=None if horizon is None else check_int("horizon", horizon, 1, 2**53),
        reveal=check_choice("reveal", reveal, REVEALS),
        **facts,
    )
    own = copy.deepcopy(player.agent)
    if _takes_features(own) and (own.needs.features or "standard" not in own.settings):
        # The caller brings the features, and the first of them correct their number.
        problem = dataclasses.replace(problem, setting="contextual", n_features=1)
    elif "standard" not in own.settings:
        raise InputError(f"{name} plays the {own.settings[0]} setting, in an env only.")
    if unmet := own.needs.unmet(problem):
        raise InputError(
            f"{name} needs {' and '.join(unmet)}. Give online() the graph=, the horizon= or the "
            "promise that says so."
        )
    if fixed is not None:
        check_playable(own, fixed)
    return Learner(own, problem, names, fixed, None if seed is None else check_int("seed", seed, 0))


def _names(n_arms: Any, labels: Any, graph: FeedbackGraph | None) -> Sequence[Hashable]:
    """The arms' names, once all that give the number of arms agree on it."""
    names = None if labels is None else online_names.listed_labels(labels)
    sizes = {}
    if n_arms is not None:
        sizes["n_arms"] = check_int("n_arms", n_arms, 1, MAX_ARMS)
    if names is not None:
        sizes["labels"] = check_int("The number of labels", len(names), 1, MAX_ARMS)
    if graph is not None:
        sizes["graph"] = graph.n_arms
    if len(set(sizes.values())) != 1:
        raise InputError(f"Give one number of arms, by n_arms, labels or graph; got {sizes}.")
    count = max(sizes.values())
    return checked_labels(names, count) or (range(count) if graph is None else graph.labels)


def _takes_features(agent: Agent) -> bool:
    return "contextual" in agent.settings or agent.needs.features


def _check_promises(graph: FeedbackGraph, promises: Mapping[str, Any]) -> None:
    for promise, holds in _GRAPH_PROMISES.items():
        if promises.get(promise) and not holds(graph):
            raise InputError(f"The graph breaks the promise {promise}=True.")


def _check_same_round(asked: Context, opened: Context) -> None:
    """Refuse a second ``choose`` that brings anything else than the first one did."""
    changed = None
    if asked.graph is not None and asked.graph != opened.graph:
        changed = "another graph"
    elif asked.awake is not None and not np.array_equal(asked.awake, opened.awake):  # type: ignore[arg-type]
        changed = "other awake arms"
    elif asked.features is not None and not np.array_equal(asked.features, opened.features):  # type: ignore[arg-type]
        changed = "other features"
    if changed:
        raise InputError(
            f"Round {opened.t:,} is still open, and its arm was chosen for {changed}. Rounds "
            "cannot overlap: call observe() with its losses first."
        )
