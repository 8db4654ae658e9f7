"""Mini-batching: any agent, made to switch rarely."""

import copy
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.core import registry
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit, program_of
from fbg_agents.core.inheritance import guarantee_of
from fbg_agents.core.planning import disclose
from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import InputError, check_int, unknown
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem, Readings
from fbg_gym.strings import call, parse


class BatchMeans:
    """The values that the running batch has revealed of each arm, or of each other source."""

    def __init__(self, size: int) -> None:
        self.counts = np.zeros(size)
        self.totals = np.zeros(size)
        self._sources = np.zeros(size, np.int32)
        self._means = np.zeros(size)

    def add(self, sources: Arms, values: Floats) -> None:
        """Count a round."""
        for j, i in enumerate(sources):
            self.counts[i] += 1.0
            self.totals[i] += values[j]

    def close(self) -> tuple[Arms, Floats]:
        """The sources revealed and their means, valid until the next call. It starts afresh."""
        count = _close(self.counts, self.totals, self._sources, self._means)
        return self._sources[:count], self._means[:count]


class _CopiedBatchMeans(BatchMeans):
    """For an agent in plain Python, which may keep the arrays that it is given."""

    def close(self) -> tuple[Arms, Floats]:
        sources, means = super().close()
        return sources.copy(), means.copy()


@kernel
def _close(counts: Floats, totals: Floats, sources: Arms, means: Floats) -> int:
    count = 0
    for i in range(len(counts)):
        if counts[i] > 0.0:
            sources[count] = i
            means[count] = np.float32(totals[i] / counts[i])  # Rounded, as an env's losses are.
            counts[i] = totals[i] = 0.0
            count += 1
    return count


@jit(checked=False)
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
        self.tau = None if tau is None else check_int("tau", tau, 1, 2**53)
        self._hold(_as_agent(agent, options))

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.length = self.batch_length(problem)
        self.held = 0
        self.inner.reset(_in_batches(problem, self.length), rng)
        self.plans = self.inner.plans
        batch_means = _CopiedBatchMeans if program_of(self.inner) is None else BatchMeans
        K, base_arms = problem.n_arms, problem.base_arms
        self.seen = batch_means(K)
        self.read = batch_means(K if base_arms is None else len(base_arms.labels))

    def choose(self, context: Context) -> int:
        if (context.t - 1) % self.length == 0:
            self.held = self.inner.choose(self._of_batch(context))
        return self.held

    def update(self, feedback: Feedback) -> None:
        self.seen.add(feedback.arms, feedback.losses)
        if feedback.readings is not None:
            self.read.add(feedback.readings.sources, feedback.readings.values)
        if feedback.t % self.length == 0:
            arms, means = self.seen.close()
            readings = None
            if feedback.readings is not None:
                sources, values = self.read.close()
                readings = Readings(sources, values)
            batch = feedback.t // self.length
            self.inner.update(Feedback(batch, feedback.arm, arms, means, feedback.graph, readings))

    def _of_batch(self, context: Context) -> Context:
        batch = (context.t - 1) // self.length + 1
        return Context(batch, context.graph, context.awake, context.features)

    def answer(self) -> int | None:
        return self.inner.answer()

    def can_answer(self) -> bool:
        return self.inner.can_answer()

    def metrics(self) -> Mapping[str, ArrayLike]:
        return self.inner.metrics()

    def plan(self, graph: FeedbackGraph) -> None:
        disclose(self.inner, graph)

    def needs_replan(self, context: Context) -> bool:
        starts = (context.t - 1) % self.length == 0
        return starts and self.inner.needs_replan(self._of_batch(context))

    def replan(self, context: Context) -> None:
        self.inner.replan(self._of_batch(context))

    def _hold(self, inner: Agent) -> None:
        """Take ``inner`` as the inner agent, and declare what follows from it."""
        if inner.needs.features:
            raise InputError("mini-batch holds an arm for many rounds, so it cannot use features.")
        self.inner = inner
        self.unit_losses = inner.unit_losses
        tau = self.tau
        fixed = inner.needs.fixed_graph or inner.needs.graph != "never"
        horizon = inner.needs.horizon or tau is None
        self.needs = dataclasses.replace(inner.needs, fixed_graph=fixed, horizon=horizon)
        oblivious = inner.assumes.oblivious or tau != 1  # An adversary could foresee the arm held.
        self.assumes = dataclasses.replace(inner.assumes, oblivious=oblivious)
        lost = "sleeping", "contextual", "switching"
        kept = (name for name in inner.settings if name not in lost)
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
        if inner is self.inner:
            return self
        suited = copy.copy(self)
        suited._hold(inner)
        return suited

    def size_refusal(self, problem: Problem) -> str | None:
        return self.inner.size_refusal(_in_batches(problem, self.batch_length(problem)))

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return self.inner.graph_refusal(graph)

    def unmet_assumption(self, game: Game) -> str | None:
        return self.inner.unmet_assumption(game) if game.facts.fixed_graph else "a fixed graph"

    def run_notes(self) -> list[str]:
        return self.inner.run_notes()

    def guarantee(self, instance: Instance) -> Bound | str:
        if not instance.facts.fixed_graph:
            return "its bound needs a fixed graph"
        tau = self.batch_length(instance.facts)
        cost = instance.facts.switching_cost
        batched = copy.copy(instance)
        batched.facts = _in_batches(instance.facts, tau)
        batched.horizon = -(-instance.horizon // tau)
        inner = guarantee_of(self.inner, batched)
        if isinstance(inner, str):
            return inner

        def curve(t: Floats) -> Floats:
            return tau * inner.curve(np.ceil(t / tau)) + cost * np.ceil(t / tau) + tau

        return Bound("τ R(t/τ) + c t/τ + τ", inner.kind, curve)


def _in_batches(problem: Problem, tau: int) -> Problem:
    horizon = problem.horizon and -(-problem.horizon // tau)
    G = problem.edge_probabilities
    if G is not None and tau > 1:
        G = 1 - (1 - G) ** tau  # The chance that some round of a batch has the edge.
    return dataclasses.replace(problem, horizon=horizon, switching_cost=0.0, edge_probabilities=G)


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
        if options:
            key = next(iter(options))
            raise InputError(f"Options such as {key!r} go with an agent's name or class.")
        built = copy.deepcopy(agent)
    if not isinstance(built, Agent):
        raise InputError(
            f"mini-batch goes around an agent that learns from feedback, got {agent!r}. Give a "
            "name such as 'exp3', or a subclass of fbg_agents.Agent."
        )
    return built
