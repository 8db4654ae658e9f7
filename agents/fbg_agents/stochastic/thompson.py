"""Thompson sampling, without and with side observations."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops.choices import argmin
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.random import unit
from fbg_gym.kernels.samplers import betas
from fbg_gym.records import Problem


class State(NamedTuple):
    a: Floats  # Each arm's mean loss has the posterior Beta(a, b).
    b: Floats
    theta: Floats


def new_state(n_arms: int) -> State:
    """Uniform priors."""
    return State(np.ones(n_arms), np.ones(n_arms), np.zeros(n_arms))


@inlined
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    betas(next_key(rng), state.a, state.b, state.theta)
    return argmin(state.theta, rng)


@inlined
def observe(state: State, i: int, loss: float, rng: Stream) -> None:
    outcome = unit(next_key(rng)) < loss  # A loss inside (0, 1) becomes a coin with that bias.
    state.a[i] += outcome
    state.b[i] += 1 - outcome


@inlined
def update_own(state: State, seen: Seen, rng: Stream) -> None:
    observe(state, seen.arm, own_loss(seen), rng)


@inlined
def update_revealed(state: State, seen: Seen, rng: Stream) -> None:
    for j, i in enumerate(seen.arms):
        observe(state, i, seen.losses[j], rng)


class _Sampler(CompiledAgent[State]):
    choose_rule = staticmethod(choose)

    def initial_state(self, problem: Problem) -> State:
        return new_state(problem.n_arms)

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """Each arm's central 95% posterior interval."""
        from scipy.special import betaincinv

        a, b, _ = self.state
        return betaincinv(a, b, 0.025), betaincinv(a, b, 0.975)


class ThompsonSampling(_Sampler):
    r"""Posterior sampling that ignores side observations.

    Draws each arm's mean from Beta(1 + S, 1 + F) and plays the least. The played arm's loss l
    counts towards S with probability l, and otherwise towards F. On Bernoulli losses,
    pseudo-regret over ln T tends to :math:`\sum_i \Delta_i / kl(\mu_i, \mu^*)` (recalled, not
    checked against the paper, which speaks of rewards).

    References:
        Thompson 1933. Agrawal and Goyal, Further optimal regret bounds for Thompson sampling,
        AISTATS 2013.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(iid=True)
    about = About("sum of gap ln T / kl, in the limit", "K", "Agrawal, Goyal 2013")
    update_rule = staticmethod(update_own)

    def guarantee(self, instance: Instance) -> Bound | str:
        from scipy.special import rel_entr

        assert instance.means is not None
        means, best = instance.means[instance.gaps > 0], instance.means.min()
        slope = np.sum((means - best) / (rel_entr(means, best) + rel_entr(1 - means, 1 - best)))
        return Bound("ln t, sum of gap/kl", "asymptotic", lambda t: slope * np.log(t))


class TSN(_Sampler):
    r"""Thompson sampling that learns from every revealed arm. It never reads the graph.

    The rule is that of :class:`ThompsonSampling`, with every revealed loss counted; it is checked
    against later papers' restatements. Averaged over Bernoulli means drawn from its uniform prior,
    regret is at most :math:`\sqrt{m T \ln K / 2}`, where m bounds each graph's mas number
    (recalled, from Liu, Zheng and Shroff). That says nothing of any one instance.

    References:
        Tossou, Dimitrakakis and Dubhashi, Thompson sampling for stochastic bandits with graph
        feedback, AAAI 2017. Liu, Zheng and Shroff, Analysis of Thompson sampling for graphical
        bandits without the graphs, UAI 2018.
    """

    assumes = STOCHASTIC
    about = About("sqrt(mas T ln K / 2), Bayesian", "K", "Tossou et al. 2017")
    update_rule = staticmethod(update_revealed)

    def guarantee(self, instance: Instance) -> Bound | str:
        scale = instance.mas * math.log(instance.n_arms) / 2
        return Bound("sqrt(mas t ln K/2), Bayesian", "rate only", lambda t: np.sqrt(scale * t))
