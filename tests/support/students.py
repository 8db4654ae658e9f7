"""UCB-N and Exp3-SET as students write them: five right versions of each, and the usual slips."""

import math

import numpy as np

from fbg_agents import Agent, Needs

ETA = 0.1
UCB_N, EXP3_SET = "ucb-n", f"exp3-set:eta={ETA}"


class LossUCB(Agent):
    """On losses, with unseen arms first and ties to the lowest arm."""

    sign, c = -1, 2.0

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.total, self.n = np.zeros((2, problem.n_arms))

    def choose(self, context):
        if not self.n.all():
            return self.n.argmin()
        return np.argmin(self.total / self.n + self.sign * self.width(context.t))

    def width(self, t):
        return np.sqrt(self.c * np.log(t) / self.n)

    def update(self, feedback):
        self.total[feedback.arms] += feedback.losses
        self.n[feedback.arms] += 1


class PseudocodeUCB(Agent):
    """The lecture's pseudocode: rewards, running means, ln T, and a division by 0 at the start."""

    needs = Needs(horizon=True, undirected=True, self_loops=True)

    def reset(self, problem, rng):
        self.horizon = problem.horizon
        self.mean, self.seen = np.zeros((2, problem.n_arms))

    def choose(self, context):
        return np.argmax(self.mean + np.sqrt(2 * np.log(self.horizon) / self.seen))

    def update(self, feedback):
        for k, loss in zip(feedback.arms, feedback.losses, strict=True):
            self.seen[k] += 1
            self.mean[k] = (1 - loss) / self.seen[k] + (1 - 1 / self.seen[k]) * self.mean[k]


class ListUCB(Agent):
    """Plain Python. It plays each arm once from the last down, and counts the rounds played."""

    def reset(self, problem, rng):
        self.untried, self.played = list(range(problem.n_arms)), 0
        self.rewards = {arm: [] for arm in self.untried}

    def choose(self, context):
        return self.untried.pop() if self.untried else max(self.rewards, key=self.bound)

    def bound(self, arm):
        n = len(self.rewards[arm])
        return sum(self.rewards[arm]) / n + math.sqrt(2 * math.log(self.played) / n)

    def update(self, feedback):
        self.played += 1
        for arm, loss in zip(feedback.arms.tolist(), feedback.losses.tolist(), strict=True):
            self.rewards[arm].append(1 - loss)


class Float32UCB(Agent):
    """Running means in single precision, and random ties."""

    def reset(self, problem, rng):
        self.rng = rng
        self.mean, self.n = np.zeros((2, problem.n_arms), np.float32)

    def choose(self, context):
        radius = np.sqrt(np.float32(2 * math.log(context.t)) / self.n.clip(1))
        low = np.where(self.n > 0, self.mean - radius, -np.inf)
        best = np.flatnonzero(low == low.min())
        return best[self.rng.integers(len(best))]

    def update(self, feedback):
        arms = feedback.arms
        self.n[arms] += 1
        self.mean[arms] += (feedback.losses - self.mean[arms]) / self.n[arms]


class MaskUCB(Agent):
    """It reads the graph, guards its divisions and its logarithm, and breaks ties upwards."""

    needs = Needs(graph="after")

    def reset(self, problem, rng):
        self.gain = np.zeros(problem.n_arms)
        self.n = np.full(problem.n_arms, 1e-9)

    def choose(self, context):
        high = self.gain / self.n + np.sqrt(2 * np.log(context.t + 1) / self.n)
        return np.argsort(high, kind="stable")[-1]

    def update(self, feedback):
        mask = feedback.graph.to_numpy()[feedback.arm] == 1
        self.n += mask
        self.gain[mask] += 1 - feedback.losses


class WrongSign(LossUCB):
    sign = 1


class WrongWidth(LossUCB):
    c = 1.0


class NoBonus(LossUCB):
    c = 0.0


class OwnLossUCB(LossUCB):
    def update(self, feedback):
        self.total[feedback.arm] += feedback.losses[feedback.arms == feedback.arm].sum()
        self.n[feedback.arm] += 1


class LossesAsRewards(LossUCB):
    def choose(self, context):
        return np.argmax(self.total / self.n + self.width(context.t))


def draw(rng, p):
    return min(int(np.cumsum(p).searchsorted(rng.random() * p.sum(), "right")), len(p) - 1)


class TotalsExp3(Agent):
    """Sums of estimates, with the distribution in an attribute."""

    needs = Needs(graph="after", self_loops=True)
    eta = ETA

    def reset(self, problem, rng):
        self.rng, self.total = rng, np.zeros(problem.n_arms)

    def choose(self, context):
        weights = np.exp(-self.eta * (self.total - self.total.min()))
        self.p = self.probabilities = weights / weights.sum()
        return draw(self.rng, self.p)

    def chance_seen(self, edges):
        return self.p @ edges

    def update(self, feedback):
        q = self.chance_seen(feedback.graph.to_numpy())
        self.total[feedback.arms] += feedback.losses / q[feedback.arms]


class PseudocodeExp3(Agent):
    """The lecture's pseudocode, in loops. It declares no needs, and keeps its distribution."""

    def reset(self, problem, rng):
        self.rng, self.w = rng, [1.0] * problem.n_arms

    def choose(self, context):
        self.w = [w / sum(self.w) for w in self.w]  # Or they would all round to zero in the end.
        self.p = list(self.w)
        return draw(self.rng, np.array(self.p))

    def update(self, feedback):
        edges = feedback.graph.to_numpy().tolist()
        for i, loss in zip(feedback.arms.tolist(), feedback.losses.tolist(), strict=True):
            q = sum(p for p, row in zip(self.p, edges, strict=True) if row[i])
            self.w[i] *= math.exp(-ETA * loss / q)


class Float32Exp3(Agent):
    """A distribution in single precision, updated in place."""

    needs = Needs(graph="after")
    eta = ETA

    def reset(self, problem, rng):
        self.rng = rng
        self.probabilities = np.full(problem.n_arms, 1 / problem.n_arms, np.float32)

    def choose(self, context):
        return draw(self.rng, self.probabilities)

    def update(self, feedback):
        p, arms = self.probabilities, feedback.arms
        feedback.losses /= (feedback.graph.to_numpy().T * p).sum(axis=1)[arms]
        p[arms] *= np.exp(-np.float32(self.eta) * feedback.losses)
        p /= p.sum()


class GainsExp3(Agent):
    """One minus the loss estimate as a gain, with a method for the distribution."""

    needs = Needs(graph="before", self_loops=True)

    def reset(self, problem, rng):
        self.rng, self.gain = rng, np.zeros(problem.n_arms)

    def probabilities(self):
        return np.exp(ETA * self.gain - np.logaddexp.reduce(ETA * self.gain))

    def choose(self, context):
        self.edges = context.graph.to_numpy()
        self.p = self.probabilities()
        return self.rng.multinomial(1, self.p).argmax()

    def update(self, feedback):
        self.gain += 1
        self.gain[feedback.arms] -= feedback.losses / (self.p @ self.edges)[feedback.arms]


class GumbelExp3(Agent):
    """It draws by perturbing its scores, and guards its division."""

    needs = Needs(graph="after", self_loops=True)

    def reset(self, problem, rng):
        self.rng, self.score = rng, np.zeros(problem.n_arms)

    def choose(self, context):
        return np.argmax(self.score + self.rng.gumbel(size=len(self.score)))

    def update(self, feedback):
        w = np.exp(self.score - self.score.max())
        q = feedback.graph.to_numpy()[:, feedback.arms].T @ w / w.sum()
        self.score[feedback.arms] -= ETA * feedback.losses / (q + 1e-12)


class Transposed(TotalsExp3):
    def chance_seen(self, edges):
        return edges @ self.p


class DividesByP(TotalsExp3):
    def chance_seen(self, edges):
        return self.p


class Unweighted(TotalsExp3):
    def chance_seen(self, edges):
        return np.ones(len(edges))


class OwnLossExp3(TotalsExp3):
    def update(self, feedback):
        own = feedback.losses[feedback.arms == feedback.arm].sum()
        self.total[feedback.arm] += own / self.p[feedback.arm]


def silent(student):
    """The same agent with no ``probabilities``, so that only its draws can give it away."""
    hidden = property(lambda self: None, lambda self, value: None)
    return type(student.__name__, (student,), {"probabilities": hidden})


RIGHT = {
    UCB_N: [LossUCB, PseudocodeUCB, ListUCB, Float32UCB, MaskUCB],
    EXP3_SET: [TotalsExp3, PseudocodeExp3, Float32Exp3, GainsExp3, GumbelExp3],
}
SLIPS = {
    UCB_N: {
        WrongSign: "wrong sign",
        WrongWidth: "wrong width, about 0.71 times",
        NoBonus: "no exploration bonus",
        OwnLossUCB: "ignores side observations",
        LossesAsRewards: "treats the losses as rewards",
    },
    EXP3_SET: {
        Transposed: "graph transposed",
        DividesByP: "divides by p",
        Unweighted: "no importance weights",
        OwnLossExp3: "ignores side observations",
    },
}
"""Each slip, with the words that name it."""
