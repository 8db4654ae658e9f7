"""An agent on live data: the user plays the world, and there is no env."""

import copy
import dataclasses
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng, check_playable
from fbg_agents.core.needs import PROMISES
from fbg_agents.engine.driver import Driver
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.resolve_agents import as_player, label_of
from fbg_gym.errors import InputError, check_choice, check_flag, check_int, check_real, unknown
from fbg_gym.graphs import FeedbackGraph, as_graph
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.labels import checked_labels
from fbg_gym.limits import MAX_ARMS
from fbg_gym.records import REVEALS, Context, Feedback, Problem, Reveal


class Learner:
    """An agent that you feed yourself, made by :func:`online`. It can be pickled at any point.

    A call that raises an ``InputError`` leaves it as it was.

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
        self._seed = seed
        self._driver, self._fixed = Driver(agent, problem, agent_rng(seed)), graph
        self._named = {} if isinstance(labels, range) else {x: i for i, x in enumerate(labels)}
        self._chosen: tuple[int, FeedbackGraph | None] | None = None

    @property
    def agent(self) -> Agent:
        """The agent, with all that it has learnt."""
        return self._driver.agent

    def choose(self, graph: Any = None, **context: Any) -> int:
        """The number of the arm to play. Until :meth:`observe` is called, it stays the same.

        Args:
            graph: This round's graph, if graphs change and ``reveal`` is ``"informed"``.
            **context: Further fields of ``Context``, such as ``awake`` or ``features``. The first
                round decides how many features there are.
        """
        problem = self._driver.problem
        if self.t == problem.horizon:
            raise InputError(f"All {self.t:,} rounds of the horizon have been played.")
        fields = [field.name for field in dataclasses.fields(Context)][1:]
        if strange := context.keys() - fields:
            raise unknown("argument of choose:", min(strange), fields)
        if self._chosen is None:
            shown = self._graph(graph, "informed")
            driver = self._driver if self.t else self._sized_for(context.get("features"))
            self._chosen = driver.choose(Context(self.t + 1, shown, **context)), shown
            self._driver = driver
        return self._chosen[0]

    def observe(
        self,
        losses: Mapping[Any, float],
        graph: Any = None,
        *,
        by: Literal["name", "number"] | None = None,
    ) -> None:
        """Hand in what the chosen arm revealed.

        Args:
            losses: A loss in [0, 1] for each revealed arm, by the arm's number or name.
            graph: This round's graph, if graphs change and ``reveal`` is ``"uninformed"``.
            by: What the keys are. It is needed only if some arm is named by another's number.
        """
        if self._chosen is None:
            raise InputError("No arm has been chosen for this round; call choose() first.")
        if not hasattr(losses, "items"):
            raise InputError(f"observe takes a dict such as {{0: 0.3}}, got {losses!r}.")
        (arm, before), problem = self._chosen, self._driver.problem
        seen: dict[int, float] = {}
        for key, loss in losses.items():
            if (number := self._number(key, by)) in seen:
                raise InputError(f"Arm {key!r} is given twice, by its number and by its name.")
            flag = isinstance(loss, bool | np.bool_)
            seen[number] = check_real(f"The loss of arm {key!r}", int(loss) if flag else loss, 0, 1)
        shown = self._graph(graph, "uninformed") or before
        if shown is not None or problem.full_information:
            due = range(problem.n_arms) if shown is None else shown.reveals(arm).tolist()
            for wrong in sorted(seen.keys() ^ due):
                fault = "does not reveal it" if wrong in seen else "reveals it: give its loss"
                raise InputError(
                    f"Arm {self.labels[wrong]!r} is {'given' if wrong in seen else 'missing'}, but "
                    f"the arm played, {self.labels[arm]!r}, {fault}."
                )
        arms = np.array(list(seen), np.int32)
        values = np.array(list(seen.values()))
        self._driver.update(Feedback(self.t + 1, arm, arms, values, shown))
        self.t, self._chosen = self.t + 1, None

    def _sized_for(self, features: Any) -> Driver:
        """The driver for round 1, which starts afresh if it brings features."""
        if features is None:
            return self._driver
        if isinstance(features, str | Mapping) or not operator.length_hint(features):
            raise InputError(f"The features must be a list of numbers, got {features!r}.")
        problem = dataclasses.replace(
            self._driver.problem, n_features=operator.length_hint(features)
        )
        if reason := self.agent.size_refusal(problem):
            raise InputError(f"{type(self.agent).__name__} cannot play this problem: {reason}.")
        return Driver(copy.deepcopy(self.agent), problem, agent_rng(self._seed))

    def _number(self, key: Any, by: str | None) -> int:
        k = len(self.labels)
        named = self._named.get(key)
        whole = isinstance(key, int | np.integer) and not isinstance(key, bool)
        number = operator.index(key) if whole and 0 <= key < k else None
        if by is not None and self._named:
            by_name = check_choice("by", by, ("name", "number")) == "name"
            named, number = (named, None) if by_name else (None, number)
        if named is not None and number not in (None, named):
            raise InputError(
                f"{key!r} is the name of arm {named} and the number of another. Pass by='name' or "
                "by='number'."
            )
        if number is not None or named is not None:
            return named if number is None else number  # type: ignore[return-value]
        if self._named and not whole:
            raise unknown("arm", key, map(str, self.labels[:50]))
        raise InputError(f"There is no arm {key!r}; the arms' numbers run from 0 to {k - 1}.")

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
        graph = _in_order(graph, self.labels)
        for promise, kept in _facts(graph).items():
            if getattr(problem, promise) and not kept:
                raise InputError(f"This graph breaks the promise {promise}=True.")
        check_playable(self.agent, graph)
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
    player = as_player(agent)
    if not isinstance(player, AgentPlayer):
        raise InputError(f"{label_of(agent)} is no bandit agent; it plays only in an env.")
    for key in promises.keys() - PROMISES:
        raise unknown("option of online:", key, [*PROMISES, *online.__kwdefaults__])  # type: ignore[misc]
    facts = {name: check_flag(name, value) for name, value in promises.items()}
    modes = {"add": True, "as-given": False}
    facts["self_loops"] = check_flag("self_loops", modes.get(str(self_loops), self_loops))
    names = None if labels is None else list(labels)
    sizes = {"n_arms": n_arms, "labels": None if names is None else len(names)}
    fixed = None if graph is None else as_graph(graph, "add" if facts["self_loops"] else "as-given")
    sizes = {key: size for key, size in sizes.items() if size is not None}
    sizes |= {} if fixed is None else {"graph": fixed.n_arms}
    counts = {check_int("n_arms", size, 1, MAX_ARMS) for size in sizes.values()}
    if len(counts) != 1:
        raise InputError(f"Give one number of arms, by n_arms, labels or graph; got {sizes}.")
    (k,) = counts
    shown = checked_labels(names, k) or (range(k) if fixed is None else fixed.labels)
    if fixed is not None:
        fixed = _in_order(fixed, shown)
        for promise, kept in _facts(fixed).items():
            if promises.get(promise) and not kept:
                raise InputError(f"The graph breaks the promise {promise}=True.")
        facts = {"independent_graphs": True, **facts, **_facts(fixed), "fixed_graph": True}
    mode = check_choice("reveal", reveal or ("hidden" if fixed is None else "informed"), REVEALS)
    rounds = None if horizon is None else check_int("horizon", horizon, 1, 2**53)
    problem = Problem(n_arms=k, horizon=rounds, reveal=mode, **facts)  # type: ignore[arg-type]
    own = copy.deepcopy(player.agent)
    if "contextual" in own.settings and "standard" not in own.settings:
        # The caller brings the features, and the first of them correct their number.
        problem = dataclasses.replace(problem, setting="contextual", n_features=1)
    if problem.setting not in own.settings:
        raise InputError(f"{label_of(agent)} plays the {own.settings[0]} setting, in an env only.")
    if unmet := own.needs.unmet(problem):
        raise InputError(
            f"{label_of(agent)} needs {' and '.join(unmet)}. Give online() the graph=, the "
            "horizon= or the promise that says so."
        )
    if fixed is not None:
        check_playable(own, fixed)
    return Learner(own, problem, shown, fixed, None if seed is None else check_int("seed", seed, 0))


def _facts(graph: FeedbackGraph) -> dict[str, bool]:
    return {
        "self_loops": bool(graph.has_self_loop.all()),
        "undirected": graph.symmetric,
        "full_information": len(graph.rows.indices) == graph.n_arms**2,
    }


def _in_order(graph: FeedbackGraph, labels: Sequence[Hashable]) -> FeedbackGraph:
    """``graph`` with its arms in the order of ``labels``. One without names goes by number."""
    own = list(graph.labels)
    if own in (list(labels), list(range(len(own)))):
        return graph
    place = {label: arm for arm, label in enumerate(labels)}
    for label in (label for label in own if label not in place):
        raise InputError(f"The graph has an arm {label!r}, which is not among the labels.")
    arms = np.array([place[label] for label in own])
    (sources, targets) = graph.edges()
    options: Any = {"directed": graph.directed, "labels": labels, "self_loops": "as-given"}
    return FeedbackGraph.from_edges(len(own), arms[sources], arms[targets], **options)
