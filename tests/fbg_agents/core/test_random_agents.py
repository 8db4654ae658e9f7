"""Small random agents in everyday NumPy compile, and play under @jit as they do in Python."""

import random

import numpy as np
import pytest

import fbg_agents

NUMBERS = [
    "0.5",
    "self.rate",
    "np.log(1 + t)",
    "math.sqrt(t)",
    "t % 3",
    "t ** -0.5",
    "self.rng.random()",
    "self.rng.integers(1, 4)",
    "{vector}.sum()",
    "{vector}.max()",
    "np.mean({vector})",
    "{vector}[self.last or 0]",
    "({vector} @ {vector})",
    "min({number}, 2.0)",
    "({number} if t > 7 else {number})",
]
VECTORS = [
    "self.total",
    "self.count",
    "self.weights",
    "(self.total / np.maximum(self.count, 1))",
    "self.rng.random(K)",
    "self.rng.beta(1 + self.total, 1 + self.count)",
    "self.rng.normal({vector}, 0.1)",
    "({vector} + {vector})",
    "({vector} - {number})",
    "({vector} * {number})",
    "({vector} / (1 + np.abs({vector})))",
    "np.sqrt(np.abs({vector}))",
    "np.exp(-np.abs({vector}))",
    "np.where(self.count > 2, {vector}, {number})",
    "np.clip(1.0 * {vector}, 0.1, 3.0)",
    "np.cumsum({vector})",
    "np.sort({vector})",
    "{vector}[::-1]",
    "({vector} @ A)",
    "A.dot({vector})",
    "(A.sum(axis=0) + {vector})",
]
CHOICES = [
    "return np.argmin(scores)",
    "return int(scores.argmax())",
    "return self.rng.choice(np.flatnonzero(scores >= np.median(scores) - 1e-6))",
    "w = np.exp(scores.min() - scores); self.p = w / w.sum(); return self.rng.choice(K, p=self.p)",
    "return self.rng.integers(K) if self.rng.random() < 0.2 else np.argsort(scores)[1]",
]
UPDATES = [
    "self.weights = np.tanh({vector})",
    "self.weights[arms] *= np.exp(-self.rate * losses)",
    "self.weights[self.count > 3] += 0.01",
    "self.rate = 1 / (1 + abs({number}))",
    "self.rate += feedback.own_loss / 100",
    "self.weights[feedback.arm] = math.tanh({number})",
    "for i, loss in zip(arms, losses): self.weights[i] -= 0.1 * loss",
]
AGENT = """
import math
import numpy as np
import fbg_agents

class Random(fbg_agents.Agent):
    needs = fbg_agents.Needs(graph="before")

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.total = np.zeros(problem.n_arms)
        self.count = np.zeros(problem.n_arms, {count_type})
        self.weights = np.ones(problem.n_arms)
        self.rate = 1
        self.last = self.p = None

    def choose(self, context):
        t, K, A = context.t, self.problem.n_arms, context.graph.to_numpy()
        scores = {scores} + 1e-3 * self.rng.random(K)  # No tie is left to rounding.
        {choice}

    def update(self, feedback):
        t, K, A = feedback.t, self.problem.n_arms, feedback.graph.to_numpy()
        arms, losses = feedback.arms, feedback.losses
        self.total[arms] += losses
        self.count[arms] += 1
        self.last = feedback.arm
        {update}
"""


def expand(template, rng, depth=2):
    """Replace each slot by a random expression, nested at most ``depth`` deep."""
    for slot, forms in ("{vector}", VECTORS), ("{number}", NUMBERS):
        allowed = [form for form in forms if depth or "{" not in form]
        while slot in template:
            template = template.replace(slot, expand(rng.choice(allowed), rng, depth - 1), 1)
    return template


def random_source(seed):
    rng = random.Random(seed)
    return AGENT.format(
        count_type=rng.choice(["float", "int"]),
        scores=expand("{vector}", rng),
        choice=CHOICES[seed % len(CHOICES)],
        update=expand(rng.choice(UPDATES), rng, depth=1),
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_random_agent_compiles_and_plays_as_in_python(seed):
    source = random_source(seed)
    namespace = {"__name__": "random_agent"}
    exec(source, namespace)
    agents = {"python": namespace["Random"], "compiled": fbg_agents.jit(namespace["Random"])}
    results = fbg_agents.compare(
        "informed",
        agents,
        graph="cliques:6,count=2",
        losses="beta",
        horizon=80,
        seeds=3,
        workers=1,
        metrics="actions",
    )
    assert not [note for note in results.notes if "in Python" in note], source
    assert np.array_equal(*(results.metric("actions", name) for name in agents)), source
