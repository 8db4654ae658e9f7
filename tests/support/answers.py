"""Answers to the course's marked exercises, as students write them.

The published solution is one right answer of each. Here are two more in other styles, and three
wrong ones with the words of the message that each must get.
"""

import itertools
import math

import numpy as np

import students
from fbg_agents import Agent, Needs
from students import draw


def changed(student, name="Changed", **members):
    return type(name, (student,), members)


class Counter(Agent):
    """Keeps each arm's observations in plain lists."""

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.arms = range(problem.n_arms)
        self.n = [0] * problem.n_arms
        self.total = [0.0] * problem.n_arms

    def update(self, feedback):
        for arm, loss in zip(feedback.arms.tolist(), feedback.losses.tolist(), strict=True):
            self.observe(arm, loss)

    def observe(self, arm, loss):
        self.n[arm] += 1
        self.total[arm] += loss

    def mean(self, arm):
        return self.total[arm] / self.n[arm] if self.n[arm] else 0.0


def own_loss_only(self, feedback):
    if feedback.arm in feedback.arms:
        self.observe(feedback.arm, feedback.own_loss)


class LeaderByMean(Counter):
    needs = Needs(full_information=True)

    def choose(self, context):
        return min(reversed(self.arms), key=self.mean)


class LeaderByGain(Agent):
    needs = Needs(full_information=True)
    memory = 1.0

    def reset(self, problem, rng):
        self.rng = rng
        self.gain = np.zeros(problem.n_arms)

    def choose(self, context):
        best = np.flatnonzero(self.gain == self.gain.max())
        return best[self.rng.integers(len(best))]

    def update(self, feedback):
        self.gain = self.memory * self.gain + 1 - feedback.losses


class FlooredExp3(students.TotalsExp3):
    """It floors its weights, and so plays uniformly once all have fallen that far."""

    def choose(self, context):
        weights = np.maximum(np.exp(-self.eta * self.total), 1e-30)
        self.p = self.probabilities = weights / weights.sum()
        return draw(self.rng, self.p)


class ThompsonOnRewards(Counter):
    def choose(self, context):
        return max(self.arms, key=self.sample)

    def sample(self, arm):
        return self.rng.beta(1 + self.n[arm] - self.total[arm], 1 + self.total[arm])


class ThompsonByGammas(Agent):
    """It rounds a loss by a coin, and makes each Beta draw from two Gamma draws."""

    weight = 1

    def reset(self, problem, rng):
        self.rng = rng
        self.counts = np.ones((2, problem.n_arms))

    def choose(self, context):
        zeros, ones = self.rng.standard_gamma(self.counts)
        return np.argmin(ones / (ones + zeros))

    def update(self, feedback):
        outcomes = self.rng.random(len(feedback.arms)) < feedback.losses
        self.counts[outcomes.astype(int), feedback.arms] += self.weight


class ListHub(Counter):
    """Unseen arms first, by value and not by number, with the graph's own methods."""

    needs = Needs(graph="before", self_loops=True)
    c = 2

    def choose(self, context):
        if 0 in self.n:
            return self.n.index(0)
        hopeful = min(self.arms, key=lambda arm: self.index(arm, context.t))
        if self.mean(hopeful) == min(map(self.mean, self.arms)):
            return hopeful
        return self.explore(hopeful, context.graph)

    def index(self, arm, t):
        return self.mean(arm) - math.sqrt(self.c * math.log(t) / self.n[arm])

    def explore(self, hopeful, graph):
        revealers = [arm for arm in reversed(self.arms) if hopeful in graph.reveals(arm).tolist()]
        return max(revealers, key=lambda arm: len(graph.reveals(arm)))


class RewardHub(students.PseudocodeUCB):
    """Rewards and ln T, after playing each arm once."""

    needs = Needs(graph="before", self_loops=True, horizon=True)

    def choose(self, context):
        if context.t <= len(self.mean):
            return context.t - 1
        hopeful = super().choose(context)
        if hopeful == self.mean.argmax():
            return hopeful
        edges = context.graph.to_numpy()
        revealers = np.flatnonzero(edges[:, hopeful])
        return revealers[edges[revealers].sum(axis=1).argmax()]


def biggest_hub(self, hopeful, graph):
    return graph.to_numpy().sum(axis=1).argmax()


class SetEliminator(Counter):
    needs = Needs(self_loops=True, horizon=True)
    c = 1

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.alive = set(self.arms)
        self.waiting = set(self.arms)

    def choose(self, context):
        if not self.waiting:
            top = min(self.mean(arm) + self.radius(arm) for arm in self.alive)
            self.alive = {arm for arm in self.alive if self.mean(arm) - self.radius(arm) <= top}
            self.waiting = set(self.alive)
        return self.pick(sorted(self.waiting))

    def pick(self, arms):
        return arms[int(self.rng.random() * len(arms))]

    def radius(self, arm):
        return math.sqrt(self.c * math.log(self.problem.horizon) / self.n[arm])

    def observe(self, arm, loss):
        super().observe(arm, loss)
        self.waiting.discard(arm)


class ShufflingEliminator(Counter):
    """It shuffles the survivors once for each sweep, and compares them in pairs."""

    needs = Needs(self_loops=True, horizon=True)

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.alive = list(self.arms)
        self.queue = rng.permutation(self.alive).tolist()

    def choose(self, context):
        return self.queue[0]

    def update(self, feedback):
        super().update(feedback)
        self.queue = [arm for arm in self.queue if arm not in feedback.arms.tolist()]
        if not self.queue:
            self.alive = [a for a in self.alive if not any(self.beats(b, a) for b in self.alive)]
            self.queue = self.rng.permutation(self.alive).tolist()

    def beats(self, one, other):
        width = math.sqrt(math.log(self.problem.horizon))
        return self.mean(other) - self.mean(one) > width * (
            self.n[one] ** -0.5 + self.n[other] ** -0.5
        )


class RoundedCommit(Counter):
    needs = Needs(horizon=True)
    factor = 2

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.exploring = round(self.factor * problem.horizon ** (2 / 3))
        self.best = None

    def choose(self, context):
        if context.t <= self.exploring:
            return (context.t - 1) % len(self.arms)
        if self.best is None:
            self.best = min(self.arms, key=self.mean)
        return self.best


class ScheduledCommit(Agent):
    """It lists its exploring arms beforehand, from the last arm down."""

    needs = Needs(horizon=True)

    def reset(self, problem, rng):
        turns = itertools.cycle(range(problem.n_arms))
        self.plan_of_arms = list(
            itertools.islice(turns, math.ceil(2 * np.cbrt(problem.horizon**2)))
        )
        self.losses = [[] for _ in range(problem.n_arms)]
        self.best = None

    def choose(self, context):
        return self.plan_of_arms.pop() if self.best is None else self.best

    def update(self, feedback):
        if self.best is None:
            for arm, loss in zip(feedback.arms, feedback.losses, strict=True):
                self.losses[arm].append(loss)
            if not self.plan_of_arms:
                self.best = np.argmin([np.mean(each) for each in self.losses])


def never_commit(self, context):
    self.best = None
    return RoundedCommit.choose(self, context)


class TotalsIX(students.TotalsExp3):
    beta = 0.05

    def chance_seen(self, edges):
        return self.p @ edges + self.beta


class LoopIX(Agent):
    """A distribution in a list, which it multiplies and normalises."""

    def reset(self, problem, rng):
        self.rng = rng
        self.probabilities = [1 / problem.n_arms] * problem.n_arms

    def choose(self, context):
        return draw(self.rng, np.array(self.probabilities))

    def update(self, feedback):
        edges = feedback.graph.to_numpy().tolist()
        weights = list(self.probabilities)
        for i, loss in zip(feedback.arms.tolist(), feedback.losses.tolist(), strict=True):
            q = sum(p for p, row in zip(self.probabilities, edges, strict=True) if row[i])
            weights[i] *= math.exp(-0.1 * loss / (q + 0.05))
        self.probabilities = [weight / sum(weights) for weight in weights]


class Float32IX(students.Float32Exp3):
    def update(self, feedback):
        p, arms = self.probabilities, feedback.arms
        q = (p @ feedback.graph.to_numpy())[arms]
        p[arms] *= np.exp(-0.1 * feedback.losses / (q + 0.05)).astype(np.float32)
        p /= p.sum()


class ListBatches(Agent):
    """It collects a batch's losses, and updates once at its end."""

    needs = Needs(horizon=True, self_loops=True)
    summary = staticmethod(np.mean)

    def reset(self, problem, rng):
        k = problem.n_arms
        self.rng = rng
        self.tau = self.length(problem.horizon / k)
        self.eta = math.sqrt(2 * math.log(k) / (k * math.ceil(problem.horizon / self.tau)))
        self.probabilities = np.full(k, 1 / k)
        self.batch = []

    def length(self, rounds_per_arm):
        return math.ceil(np.cbrt(rounds_per_arm))

    def choose(self, context):
        if not self.batch:
            self.arm = draw(self.rng, self.probabilities)
        return self.arm

    def update(self, feedback):
        self.batch.append(feedback.own_loss)
        if len(self.batch) == self.tau:
            p = self.probabilities
            p[self.arm] *= math.exp(-self.eta * self.estimate(p[self.arm]))
            p /= p.sum()
            self.batch = []

    def estimate(self, chance):
        return self.summary(self.batch) / chance


class CountdownBatches(Agent):
    """It counts down each batch, sums its losses, and divides its rate by the length."""

    needs = Needs(horizon=True, self_loops=True)

    def reset(self, problem, rng):
        k = problem.n_arms
        self.rng = rng
        self.tau = math.ceil((problem.horizon / k) ** (1 / 3))
        self.rate = math.sqrt(2 * math.log(k) / (k * (problem.horizon // self.tau))) / self.tau
        self.scores = np.zeros(k)
        self.left = 0

    def choose(self, context):
        if self.left == 0:
            weights = np.exp(self.scores - self.scores.max())
            self.probabilities = weights / weights.sum()
            self.arm = self.rng.multinomial(1, self.probabilities).argmax()
            self.left = self.tau
        self.left -= 1
        return self.arm

    def update(self, feedback):
        self.scores[self.arm] -= self.rate * feedback.own_loss / self.probabilities[self.arm]


class ListAUER(Counter):
    settings = ("standard", "sleeping")
    c = 2

    def choose(self, context):
        awake = self.arms if context.awake is None else context.awake.tolist()
        return min(awake, key=lambda arm: self.index(arm, context.t))

    def index(self, arm, t):
        if not self.n[arm]:
            return -math.inf
        return self.mean(arm) - math.sqrt(self.c * math.log(t) / self.n[arm])


class MaskAUER(students.MaskUCB):
    settings = ("standard", "sleeping")

    def choose(self, context):
        high = self.gain / self.n + np.sqrt(2 * np.log(context.t + 1) / self.n)
        if context.awake is not None:
            high[np.setdiff1d(np.arange(len(high)), context.awake)] = -np.inf
        return high.argmax()

    def update(self, feedback):
        self.n[feedback.arms] += 1
        self.gain[feedback.arms] += 1 - feedback.losses


def capped_clock(self, t):
    return students.LossUCB.width(self, min(t, 1000))


RIGHT = {
    "1.3": [LeaderByMean, LeaderByGain],
    "2.2": [students.PseudocodeExp3, students.Float32Exp3],
    "3.2": [students.PseudocodeUCB, students.Float32UCB],
    "3.3": [ThompsonOnRewards, ThompsonByGammas],
    "3.4": [ListHub, RewardHub],
    "4.2": [SetEliminator, ShufflingEliminator],
    "5.3": [RoundedCommit, ScheduledCommit],
    "7.1": [LoopIX, Float32IX],
    "8.2": [ListBatches, CountdownBatches],
    "8.3": [ListAUER, MaskAUER],
}
WRONG = {
    "1.3": {
        changed(LeaderByMean, "Loser", mean=lambda self, arm: -self.total[arm]): "least total",
        changed(LeaderByMean, "OwnLossLeader", update=own_loss_only): "play the least total",
        changed(LeaderByGain, "ForgetfulLeader", memory=0.99): "play the least total",
    },
    "2.2": {
        FlooredExp3: "shows only late",
        students.Transposed: "graph transposed",
        TotalsIX: "its probabilities are",
    },
    "3.2": {
        changed(students.LossUCB, "CappedClock", width=capped_clock): "shows only late",
        students.NoBonus: "no exploration bonus",
        ThompsonOnRewards: "Unlike ucb-n",
    },
    "3.3": {
        students.LossUCB: "does not sample from the posterior",
        changed(ThompsonOnRewards, "OwnLossThompson", update=own_loss_only): "side observations",
        changed(ThompsonByGammas, "Overconfident", weight=3): "too unlikely",
    },
    "3.4": {
        students.LossUCB: "the one that reveals the most",
        changed(ListHub, "BiggestHub", explore=biggest_hub): "the one that reveals the most",
        changed(ListHub, "NarrowHub", c=1): "the one that reveals the most",
    },
    "4.2": {
        changed(SetEliminator, "FirstWaiting", pick=lambda self, arms: arms[0]): "uniformly",
        changed(SetEliminator, "WideEliminator", c=2): "radius",
        changed(SetEliminator, "OwnLossEliminator", update=own_loss_only): "every arm",
    },
    "5.3": {
        changed(RoundedCommit, "HastyCommit", factor=1): "in turn for",
        changed(RoundedCommit, "NeverCommits", choose=never_commit): "never change your mind",
        changed(RoundedCommit, "OwnLossCommit", update=own_loss_only): "all that was observed",
    },
    "7.1": {
        students.TotalsExp3: "its probabilities are",
        changed(TotalsIX, "SmallBeta", beta=0.01): "its probabilities are",
        changed(TotalsIX, "FlooredIX", choose=FlooredExp3.choose): "shows only late",
    },
    "8.2": {
        changed(ListBatches, "Summed", summary=staticmethod(sum)): "average loss",
        changed(ListBatches, "Short", length=lambda self, n: int(np.cbrt(n))): "within a batch",
        changed(ListBatches, "Unweighted", estimate=lambda self, p: np.mean(self.batch)): "divided",
    },
    "8.3": {
        changed(students.LossUCB, "IgnoresSleep", settings=ListAUER.settings): "asleep",
        changed(ListAUER, "WideAUER", c=5): "wrong width",
        changed(ListAUER, "OwnLossAUER", update=own_loss_only): "side observations",
    },
}
