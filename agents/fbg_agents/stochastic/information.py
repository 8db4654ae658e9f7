"""What Beta posteriors say about regret and information, for information-directed sampling."""

import numpy as np

from fbg_agents.ops import argmin, draw_betas
from fbg_agents.ops.streams import Stream
from fbg_agents.stochastic.kl_ucb import kl
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel


class Sampled:
    """Estimates from samples of the means theta. All come from the same samples.

    Attributes:
        a: The probability that an arm is the best.
        d: The expected regret of playing it.
        h: The mutual information between its loss and the identity of the best arm.
    """

    def __init__(self, n_arms: int, samples: int) -> None:
        self.samples = samples
        self.a, self.d, self.h, self._e, self._theta = np.zeros((5, n_arms))
        self._joint = np.zeros((n_arms, n_arms))  # [i, v]: the mean of theta(v) 1{i is best}.

    def compute(self, alpha: Floats, beta: Floats, stream: Stream) -> None:
        """Set a, d and h for independent means drawn from Beta(alpha, beta)."""
        a, e, theta, joint = self.a, self._e, self._theta, self._joint
        a[:], e[:], joint[:], least, share = 0.0, 0.0, 0.0, 0.0, 1.0 / self.samples
        for _ in range(self.samples):
            draw_betas(alpha, beta, theta, stream)
            best = argmin(theta, stream)
            a[best] += share
            least += share * theta[best]
            for v in range(len(a)):
                joint[best, v] += share * theta[v]
                e[v] += share * theta[v]
        for v in range(len(a)):
            self.d[v] = max(0.0, e[v] - least)
        _information(a, joint, e, self.h)


@kernel
def _information(a: Floats, joint: Floats, e: Floats, h: Floats) -> None:
    """Set h(v) to the sum over i of a(i) kl(mean of theta(v) if i is best, mean of theta(v))."""
    h[:] = 0.0
    for i in range(len(a)):
        if a[i] > 0.0:
            for v in range(len(a)):
                h[v] += a[i] * kl(joint[i, v] / a[i], e[v])
