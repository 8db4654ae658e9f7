"""Mini-batching: any agent, made to switch rarely."""

import copy
import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core import registry
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.errors import InputError, check_int, unknown
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem, Readings
from fbg_gym.strings import call, parse


class Tally(NamedTuple):
    """What the running batch has revealed, and room for its means."""

    counts: Floats
    total: Floats
    arms: Arms
    means: Losses


def new_tally(size: int) -> Tally:
    """An empty tally."""
    return Tally(
        np.zeros(size), np.zeros(size), np.zeros(size, np.int32), np.zeros(size, np.float32)
    )


@kernel
def add(tally: Tally, arms: Arms, losses: Losses) -> None:
    for j, i in enumerate(arms):
        tally.counts[i] += 1.0
        tally.total[i] += losses[j]


@kernel
def close(tally: Tally) -> int:
    """Write the arms that the batch revealed and their means, start afresh, and count them."""
    count = 0
    for i in range(len(tally.counts)):
        if tally.counts[i] > 0.0:
            tally.arms[count], tally.means[count] = i, tally.total[i] / tally.counts[i]
            tally.counts[i] = tally.total[i] = 0.0
            count += 1
    return count


class MiniBatch(Agent):
    r"""Holds each choice of another agent for a batch of rounds, and feeds it the batch's means.

    With batches of :math:`\tau` rounds the inner agent plays :math:`J = \lceil T / \tau \rceil`
    rounds of its own, and there are at most J switches. So if its regret is R(J) on a fixed graph,
    regret with a switching cost c is at most :math:`\tau R(J) + c J + \tau`. The rule is checked
    against the paper; the tuning is our own:

    .. math:: \tau = \max(1, \mathrm{round}((2 c^2 T / (m \ln K))^{1/3})).

    Around Exp3 or Exp3-SET that gives :math:`3 (c m \ln K / 2)^{1/3} T^{2/3}`, up to rounding. Here
    m is K, or 1 with full information, or the ``mas`` that the inner agent was given. Without a
    switching cost :math:`\tau` is 1, which is the inner agent itself.

    If the graph changes, an arm's mean is over the rounds that revealed it; an inner agent that
    reads the graph needs a fixed one.

    Args:
        agent: A name, a subclass of ``Agent`` or an instance of one.
        tau: A batch length of your own.
        **options: Options of the inner agent, as in ``"mini-batch:agent=exp3-set,mas=4"``.

    References:
        Arora, Dekel and Tewari, Online bandit learning against an adaptive adversary: from regret
        to policy regret, ICML 2012.
    """

    about = About("3 (c K ln K / 2)^(1/3) T^(2/3), around Exp3", "d", "Arora et al. 2012")

    def __init__(self, agent: Any = "exp3", *, tau: int | None = None, **options: Any) -> None:
        self.inner = inner = _as_agent(agent, options)
        self.unit_losses = inner.unit_losses
        self.tau = None if tau is None else check_int("tau", tau)
        fixed = inner.needs.fixed_graph or inner.needs.graph != "never"
        horizon = inner.needs.horizon or tau is None
        self.needs = dataclasses.replace(inner.needs, fixed_graph=fixed, horizon=horizon)
        oblivious = inner.assumes.oblivious or tau != 1  # An adversary could foresee the arm held.
        self.assumes = dataclasses.replace(inner.assumes, oblivious=oblivious)
        kept = (name for name in inner.settings if name not in ("sleeping", "switching"))
        self.settings = (*kept, "switching")

    def batch_length(self, problem: Problem) -> int:
        """The number of rounds for which it holds an arm."""
        k, cost = problem.n_arms, problem.switching_cost
        if self.tau or k == 1:
            return self.tau or 1
        if problem.horizon is None:
            raise InputError("MiniBatch needs the horizon, or a batch length as tau.")
        m = getattr(self.inner, "mas", None) or (1 if problem.full_information else k)
        tuned = cost ** (2 / 3) * (2 * problem.horizon / (m * math.log(k))) ** (1 / 3)
        return int(min(max(1, round(tuned)), problem.horizon))

    def suited_to(self, problem: Problem) -> Agent:
        inner = self.inner.suited_to(problem)
        plain = type(inner).choose is CompiledAgent.choose
        plain &= type(inner).update is CompiledAgent.update
        if type(self) is MiniBatch and (plain or inner is not self.inner):
            return (_CompiledBatch if plain else MiniBatch)(inner, tau=self.tau)
        return self

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return self.inner.graph_refusal(graph)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self._length, self._held = self.batch_length(problem), 0
        self.inner.reset(_in_batches(problem, self._length), rng)
        base_arms = problem.base_arms
        self._losses = new_tally(problem.n_arms)
        self._readings = new_tally(problem.n_arms if base_arms is None else len(base_arms.labels))

    def choose(self, context: Context) -> int:
        batch, into = divmod(context.t - 1, self._length)
        if into == 0:
            self._held = self.inner.choose(dataclasses.replace(context, t=batch + 1))
        return self._held

    def update(self, feedback: Feedback) -> None:
        arms, losses = np.asarray(feedback.arms, np.int32), np.asarray(feedback.losses, np.float32)
        add(self._losses, arms, losses)
        if feedback.readings is not None:
            add(self._readings, *feedback.readings)
        batch, into = divmod(feedback.t, self._length)
        if into == 0:
            readings = None if feedback.readings is None else _means(self._readings)
            means = _means(self._losses)
            self.inner.update(Feedback(batch, feedback.arm, *means, feedback.graph, readings))

    def unmet_assumption(self, game: Game) -> str | None:
        return self.inner.unmet_assumption(game)

    def run_notes(self) -> list[str]:
        return self.inner.run_notes()

    def guarantee(self, instance: Instance) -> Bound | str:
        if not instance.facts.fixed_graph:
            return "its bound needs a fixed graph"
        tau, cost = self.batch_length(instance.facts), instance.facts.switching_cost
        batched = copy.copy(instance)
        batched.facts, batched.horizon = (
            _in_batches(instance.facts, tau),
            -(-instance.horizon // tau),
        )
        inner = self.inner.guarantee(batched)
        if isinstance(inner, str):
            return inner

        def curve(t: Floats) -> Floats:
            return tau * inner.curve(np.ceil(t / tau)) + cost * np.ceil(t / tau) + tau

        return Bound("τ R(t/τ) + c t/τ + τ", inner.kind, curve)


class State(NamedTuple):
    inner: Any
    tally: Tally
    tau: int
    held: Ints  # One number.


class _CompiledBatch(MiniBatch, CompiledAgent[State]):
    """The same around a compiled agent, as two kernels that call that agent's."""

    inner: CompiledAgent[Any]
    choose, update = CompiledAgent.choose, CompiledAgent.update

    @property
    def choose_rule(self) -> Any:  # type: ignore[override]
        return _rules(self.inner.choose_rule, self.inner.update_rule)[0]

    @property
    def update_rule(self) -> Any:  # type: ignore[override]
        return _rules(self.inner.choose_rule, self.inner.update_rule)[1]

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        MiniBatch.reset(self, problem, rng)
        self.stream, self.plans, self._planned = self.inner.stream, self.inner.plans, None
        self.state = self.initial_state(problem)

    def initial_state(self, problem: Problem) -> State:
        return State(self.inner.state, self._losses, self._length, np.zeros(1, np.int64))

    def plan(self, graph: FeedbackGraph) -> None:
        self.inner.plan(graph)
        self.state = self.state._replace(inner=self.inner.state)


@functools.cache
def _rules(inner_choose: Any, inner_update: Any) -> tuple[Any, Any]:
    @kernel
    def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
        if (t - 1) % state.tau == 0:
            state.held[0] = inner_choose(state.inner, (t - 1) // state.tau + 1, graph, rng)
        return int(state.held[0])

    @kernel
    def update(state: State, seen: Seen, rng: Stream) -> None:
        add(state.tally, seen.arms, seen.losses)
        if seen.t % state.tau == 0:
            count = close(state.tally)
            arms, means = state.tally.arms[:count], state.tally.means[:count]
            batch = Seen(seen.t // state.tau, seen.arm, arms, means, seen.graph)
            inner_update(state.inner, batch, rng)

    return choose, update


def _means(tally: Tally) -> Readings:
    count = close(tally)
    return Readings(tally.arms[:count].copy(), tally.means[:count].copy())


def _in_batches(problem: Problem, tau: int) -> Problem:
    horizon = problem.horizon and -(-problem.horizon // tau)
    return dataclasses.replace(problem, horizon=horizon, switching_cost=0.0)


def _as_agent(agent: Any, options: dict[str, Any]) -> Agent:
    if isinstance(agent, str):
        name, _, written = parse(agent)
        if name not in registry.factories():
            raise unknown("agent", name, registry.names())
        what = f"mini-batch (agent, tau) or of {name}"
        built = call(registry.factories()[name], what, [], {**written, **options})
    elif isinstance(agent, type):
        built = call(agent, agent.__name__, [], options)
    else:
        for key in options:
            raise InputError(f"Options such as {key!r} go with an agent's name or class.")
        built = copy.deepcopy(agent)
    if not isinstance(built, Agent):
        raise InputError(
            f"mini-batch goes around an agent that learns from feedback, got {agent!r}. Give a "
            "name such as 'exp3', or a subclass of fbg_agents.Agent."
        )
    return built
