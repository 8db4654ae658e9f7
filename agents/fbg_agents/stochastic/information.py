"""What Beta posteriors say about regret and information, for information-directed sampling."""

import math

import numpy as np

from fbg_agents.ops.streams import Stream, next_key
from fbg_agents.ops.sums import exp
from fbg_agents.stochastic.kl_ucb import kl
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import unit

_STEP = 0.4
"""The spacing of the nodes near a posterior's peak, in its standard deviations."""
_NEGLIGIBLE = 1e-14


class Information:
    r"""What IDS needs to know of each arm, for independent means theta from Beta(alpha, beta).

    It is computed by quadrature over the least theta, x, in the variable z = ln(x / (1 - x)).
    Let S be the probability that all of theta lies above x, and r(i) the hazard rate of arm i in z.
    A Beta distribution with n = alpha + beta and mean e has
    :math:`E[\theta - e \mid \theta > x] = r / n`. So for v other than i,

    .. math::
        a(i) = \int r(i) S \, dz, \quad
        E[(\theta(v) - e(v)) 1\{i \text{ is best}\}] = \int r(i) r(v) S \, dz / n(v).

    The second sums to 0 over all i, which gives it for i = v.

    Attributes:
        a: The probability that the arm is the best.
        d: The expected regret of playing it.
        h: The mutual information between its loss and the identity of the best arm.
    """

    def __init__(self, n_arms: int) -> None:
        self.a, self.d, self.h = np.zeros((3, n_arms))
        self._e = np.zeros(n_arms)  # The mean of theta.
        self._joint = np.zeros((n_arms, n_arms))  # [i, v]: the mean of theta(v) 1{i is best}.
        self._buffer = np.zeros((7, n_arms))

    def compute(self, alpha: Floats, beta: Floats, stream: Stream) -> None:
        """Set a, d and h."""
        a = self.a
        e = self._e
        joint = self._joint
        _integrate(alpha, beta, a, joint, self._buffer)
        least = 0.0  # The mean of the least theta.
        for v in range(len(a)):
            n = alpha[v] + beta[v]
            own = 0.0
            e[v] = alpha[v] / n
            for i in range(len(a)):
                joint[i, v] /= n
                own -= joint[i, v]
            joint[v, v] = own
            least += a[v] * e[v] + own
            for i in range(len(a)):
                joint[i, v] = min(max(joint[i, v] + a[i] * e[v], 0.0), a[i])
        for v in range(len(a)):  # A trace of noise breaks the ties between equal posteriors.
            self.d[v] = max(0.0, e[v] - least) * (1.0 + 1e-9 * unit(next_key(stream)))
        _information(a, joint, e, self.h)


@kernel
def _integrate(alpha: Floats, beta: Floats, a: Floats, pairs: Floats, buffer: Floats) -> None:
    """Set a(i) to the integral of r(i) S, and ``pairs`` to that of r(i) r(v) S, or 0 if i = v.

    The nodes go upwards from below every posterior until S is negligible. They lie close together
    near any posterior's peak, however narrow, and spread out geometrically away from the peaks.
    """
    k = len(a)
    z = math.inf
    peak = buffer[0]
    width = buffer[1]
    log_norm = buffer[2]
    density = buffer[3]  # This and the next three are of each arm, at the last node.
    slope = buffer[4]
    above = buffer[5]
    r = buffer[6]
    for i in range(k):
        A = alpha[i]
        B = beta[i]
        peak[i] = math.log(max(A, 1.0) / max(B, 1.0))
        width[i] = math.sqrt(1 / max(A, 1.0) + 1 / max(B, 1.0))
        log_norm[i] = math.lgamma(A) + math.lgamma(B) - math.lgamma(A + B)
        z = min(z, peak[i] - 6 * width[i] - 12 / A)
    a[:] = 0.0
    pairs[:] = 0.0
    density[:] = 0.0
    slope[:] = 0.0
    above[:] = 1.0
    S = 1.0
    behind = 0.0
    mass = 0.0
    while S > _NEGLIGIBLE:
        log_x = min(z, 0.0) - math.log1p(exp(-abs(z)))
        x = exp(log_x)
        S = 1.0
        ahead = math.inf
        for i in range(k):
            A = alpha[i]
            B = beta[i]
            p = exp(A * log_x + B * (log_x - z) - log_norm[i])
            fall = (A + B) * x - A
            # The trapezoid rule with its end correction, which is of fourth order.
            above[i] -= behind / 2 * (density[i] + p + behind / 6 * (slope[i] + p * fall))
            density[i] = p
            slope[i] = -p * fall
            if above[i] < 0.01 and fall > 0.0:  # That subtraction no longer has digits to spare.
                r[i] = _tail_hazard(A, B, x)
                above[i] = p / r[i]
            else:
                above[i] = max(above[i], _NEGLIGIBLE)
                r[i] = p / above[i]
            S *= above[i]
            ahead = min(ahead, _STEP * max(width[i], abs(z - peak[i]) / 4))
        weight = (behind + ahead) / 2 * S
        for i in range(k):
            share = weight * r[i]
            a[i] += share
            mass += share
            if share > _NEGLIGIBLE:
                for v in range(i):
                    pairs[i, v] += share * r[v]
        z += ahead
        behind = ahead
    for i in range(k):
        a[i] /= mass
        for v in range(i):
            pairs[i, v] = pairs[v, i] = pairs[i, v] / mass


@kernel
def _tail_hazard(alpha: float, beta: float, x: float) -> float:
    """The hazard rate in z, far above the mean, by the incomplete beta's continued fraction."""
    n = alpha + beta
    rest = 0.0
    for m in range(4, 0, -1):
        ratio = m * (alpha - m) * (1 - x) / (beta + 2 * m - 1)
        numerator = (beta + m - 1) * (n + m - 1) * (1 - x) * ratio / (beta + 2 * m - 1)
        last = (beta + m) * (n * x - alpha + 1 + m * (1 + x)) / (beta + 2 * m + 1)
        rest = numerator / (m + ratio + last + rest)
    return beta * (n * x - alpha + 1) / (beta + 1) + rest


@kernel
def _information(a: Floats, joint: Floats, e: Floats, h: Floats) -> None:
    """Set h(v) to the sum over i of a(i) kl(mean of theta(v) if i is best, mean of theta(v))."""
    h[:] = 0.0
    for i in range(len(a)):
        if a[i] > 0.0:
            for v in range(len(a)):
                h[v] += a[i] * kl(joint[i, v] / a[i], e[v])
