"""The generalist's network, which sets the coefficients of its rule.

A shared layer reads what the arms have in common. It sets the coefficients that hold for all arms,
and the biases of a small network that each arm then runs on its own record. No input has a unit,
and no weight depends on the number of arms or rounds.
"""

import math
from typing import NamedTuple

from fbg_agents.learned.generalist.beliefs import Beliefs, Records
from fbg_agents.learned.generalist.changes import TINY, forget, place_bets
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import inlined, kernel

# The rows of the shared layer, which are its inputs. Those from CHANGED on are zero until there
# has been an alarm, an arm is known to lack a self-loop, or the graphs depend on the losses.
CONSTANT = 0
DISPERSION = 6
CHANGED = 9
BLIND_DENSE_SHARE = 13
BLIND_SPARSE_SHARE = 14
DEPENDENT = 16
SHARED_INPUTS = 17

# The rows of an arm's layer. Those from BLIND_DENSE on are zero for an arm with a self-loop.
BLIND_DENSE = 5
BLIND_SPARSE = 6
BLIND_DENSE_TIME = 7
BLIND_SPARSE_TIME = 8
ARM_INPUTS = 10

# The columns of both layers: first the hidden units, then direct terms of an arm's outputs.
HIDDEN = 8
OWN_BONUS, SIDE_BONUS, WORTH_FACTOR = range(HIDDEN, HIDDEN + 3)
ARM_SUMS = HIDDEN + 3

# The further columns of the shared layer.
PRIOR_COUNT, PRIOR_MEAN, SATURATION, TRUST, DOUBT, LEAD = range(ARM_SUMS, ARM_SUMS + 6)
THRESHOLD, SHIFT, MARGIN = range(LEAD + 1, LEAD + 4)
KEPT, FADE, DRIFT, LOOKAHEAD = range(MARGIN + 1, MARGIN + 5)
TRIES, SIDE_COUNT = range(LOOKAHEAD + 1, LOOKAHEAD + 3)
SHARED_SUMS = SIDE_COUNT + 1

SHAPES = {
    "shared": (SHARED_INPUTS, SHARED_SUMS),
    "arm": (ARM_INPUTS, ARM_SUMS),
    "output": (HIDDEN, ARM_SUMS - HIDDEN),
}
GROWTH = 16
"""An arm's coefficients are set anew when its count has grown by one part in this many."""
FADING_STEPS = 10
"""Records fade in about this many steps between two alarms."""


class Network(NamedTuple):
    """The weights, with the shapes in ``SHAPES``."""

    shared: Floats
    arm: Floats
    output: Floats


@kernel
def update_arm(network: Network, beliefs: Beliefs, v: int) -> None:
    """Set arm v's posterior mean m, its bonuses b and b_side, and the factor g of its worth."""
    arm = beliefs.arms[v]
    shared = beliefs.shared[0]
    n = arm["n"]
    S = arm["S"]
    Q = arm["Q"]
    n0 = shared["n0"]
    m0 = shared["m0"]

    # A loss that varies less than a coin counts as k tosses of one.
    centre = S * S / max(n, TINY)
    k = (S - centre + 2.0) / (max(0.0, Q - centre) + 2.0 * shared["rho"])
    m = (k * S + n0 * m0) / (k * n + n0)
    variance = max(m * (1.0 - m), 1e-12)
    d = math.sqrt(variance / (k * n + n0 + 1.0))

    L = max((shared["T"] - shared["t"]) * shared["patience"], 1.0)
    r = math.log(L / (n + 2.0))
    time_left = r / 3.0 - 1.0
    count = math.log(n + 1.0) / 2.5 - 1.0
    skew = (1.0 - 2.0 * m) * d / variance
    # Seeing an arm without a self-loop is cheap in a dense graph, and can be dear in a sparse one.
    blind_dense = arm["blind"] * shared["density"]
    blind_sparse = arm["blind"] - blind_dense
    inputs = (
        time_left,
        count,
        2.0 / math.sqrt(n + 1.0) - 1.0,
        2.0 * _squash(skew),
        4.0 * m - 2.0,
        blind_dense,
        blind_sparse,
        blind_dense * time_left,
        blind_sparse * time_left,
        arm["blind"] * count,
    )
    sums = shared["sums"]
    for j in range(ARM_SUMS):
        value = shared["bias"][j]
        for i in range(ARM_INPUTS):
            value += inputs[i] * network.arm[i, j]
        sums[j] = value
    own = sums[OWN_BONUS]
    side = sums[SIDE_BONUS]
    log_g = sums[WORTH_FACTOR]
    for j in range(HIDDEN):
        unit = _squash(sums[j])
        own += unit * network.output[j, 0]
        side += unit * network.output[j, 1]
        log_g += unit * network.output[j, 2]

    c = math.sqrt(0.7 * max(0.0, r - 1.0))
    arm["m"] = m
    arm["b"] = (c + own) * d
    arm["b_side"] = (c + side) * d
    arm["g"] = math.exp(min(log_g, 10.0))
    arm["next_n"] = n + 1.0 + n // GROWTH
    place_bets(beliefs, v)
    shared["choice"] = -1


@kernel
def update_shared(network: Network, beliefs: Beliefs, graph_known: bool) -> None:
    """Let the records fade, set the coefficients that all arms share, and update every arm."""
    arms = beliefs.arms
    shared = beliefs.shared[0]
    bias = shared["bias"]
    K = len(arms)
    t = shared["t"]
    seen = shared["seen"]
    left = max(shared["T"] - t, 1.0)
    h = shared["C"] / (t + 1.0)  # Alarms per round.
    if h:
        _fade(beliefs, h * (t - shared["last_t"]))
        shared["patience"] = 1.0 / (1.0 + left * h * math.exp(bias[LOOKAHEAD]))
    else:
        shared["patience"] = 1.0
    L = max(left * shared["patience"], 1.0)

    typical, rho, spread, least = _pooled(arms)
    blind = 0.0
    density = 0.0
    for arm in arms:
        blind += arm["blind"] / K
        density += arm["reach"] / (K * max(K - 1, 1))
    changed = min(shared["C"], 1.0)
    inputs = (
        1.0,
        math.log(K) / 1.5 - 2.0,
        2.0 * _squash(math.log(L / K) / 4.0 - 1.0),
        math.log((max(seen - t, 0.0) + 0.2) / (K * (t + 1.0)) + 1e-3) / 2.0 + 2.0,
        math.log(spread) / 1.5 + 1.5,
        4.0 * typical - 2.0,
        2.0 * math.sqrt(rho) - 2.0,
        2.0 * _squash(math.log(least / typical)) + 1.0,
        graph_known - 0.5,
        changed,
        changed * 2.0 * _squash(math.log(h * K + TINY) / 3.0 + 1.3),
        changed * (2.0 / math.sqrt(shared["C"] + TINY) - 1.0),
        changed * (2.0 * (shared["jumps"] + 0.5) / (shared["C"] + 1.0) - 1.0),
        blind * density,
        blind * (1.0 - density),
        blind * (not graph_known),
        shared["dependent"],
    )
    for j in range(SHARED_SUMS):
        bias[j] = 0.0
    for i in range(SHARED_INPUTS):
        for j in range(SHARED_SUMS):
            bias[j] += inputs[i] * network.shared[i, j]

    shared["rho"] = rho
    shared["density"] = density
    shared["n0"] = 2.0 * (3.0 * spread) ** -0.5 * math.exp(bias[PRIOR_COUNT])
    shared["m0"] = 1.0 / (1.0 + (1.0 / typical - 1.0) * math.exp(-bias[PRIOR_MEAN]))
    shared["V_max"] = 2.0 * math.exp(bias[SATURATION])
    shared["trust"] = 0.3 * math.exp(bias[TRUST])
    shared["doubt"] = bias[DOUBT]
    shared["lead"] = bias[LEAD]
    shared["tries"] = 2.0 * math.exp(bias[TRIES])
    shared["n_side"] = 3.0 * math.exp(bias[SIDE_COUNT]) if shared["dependent"] else math.inf

    # The losses that a stretch without a change reveals. So many win about that much by chance.
    stretch = (seen + 1.0) / (t + 1.0) * shared["T"] / (1.0 + h * shared["T"])
    shared["threshold"] = 1.0 + (stretch + 30.0) * math.exp(2.0 * bias[THRESHOLD])
    shift = math.exp(bias[SHIFT])
    shared["odds"][0] = 1.0 + 0.6 * shift
    shared["odds"][1] = 1.0 + 5.0 * shift
    shared["margin"] = math.sqrt(rho) * math.exp(bias[MARGIN])

    wait = min(t // 4.0, left // 2.0)
    if h:
        wait = min(wait, 1.0 / (FADING_STEPS * h))
    shared["last_t"] = t
    shared["next_t"] = t + 1.0 + wait
    shared["next_seen"] = 2.0 * seen + 1.0
    for v in range(K):
        update_arm(network, beliefs, v)


@inlined
def kept_count(beliefs: Beliefs) -> float:
    """The most losses that an arm's record keeps after an alarm on another arm."""
    return 2.0 * math.exp(beliefs.shared[0]["bias"][KEPT])


@inlined
def _fade(beliefs: Beliefs, alarms: float) -> None:
    """Forget for a time in which this many alarms were expected. Long records lose the most."""
    bias = beliefs.shared[0]["bias"]
    rate = 0.3 * math.exp(bias[FADE])
    drift = 0.01 * math.exp(bias[DRIFT])
    for v in range(len(beliefs.arms)):
        forget(beliefs, v, 1.0 / (1.0 + alarms * (rate + drift * beliefs.arms[v]["n"])))


@inlined
def _pooled(arms: Records) -> tuple[float, float, float, float]:
    """Moment estimates over all arms, which start from those of coins with uniform means.

    Returns:
        The typical arm's mean m; the variance of an arm's losses over that of a coin; the
        variance of the arms' means over m (1 - m); and the least mean.
    """
    weights = 2.0
    means = 1.0
    inner = 0.0  # Stays zero while all losses are 0 or 1.
    squares = 0.0
    coin_squares = 0.0
    least = 0.5
    for v in range(len(arms)):
        n, S, Q = _effective_record(arms, v)
        if n:
            weights += n / (n + 1.0)
            means += S / (n + 1.0)
            inner += (S - Q) / (n + 1.0)
            squares += max(0.0, Q - S * S / n)
            coin_squares += S - S * S / n
            least = min(least, (S + 1.0) / (n + 2.0))
    typical = means / weights
    coin = typical * (1.0 - typical)
    rho = max((squares + 0.5 * (1.0 - inner / (weights * coin))) / (coin_squares + 0.5), 1e-4)

    excess = 1.0 / 3.0
    freedom = 1.0
    for v in range(len(arms)):
        n, S, _ = _effective_record(arms, v)
        if n:
            weight = n / (n + 4.0 * rho)
            noise = rho / n
            excess += weight * ((S / n - typical) ** 2 / coin - noise)
            freedom += weight * (1.0 - noise)
    return typical, rho, min(max(excess / freedom, 0.01), 0.6), least


@inlined
def _effective_record(arms: Records, v: int) -> tuple[float, float, float]:
    """An arm's n, S and Q, rescaled to the effective sample size of its weighted losses.

    Losses that are too old to tell the arm's mean still tell what arms are like.
    """
    arm = arms[v]
    scale = arm["n"] / arm["n2"] if arm["n"] > TINY else 0.0
    return scale * arm["n"], scale * arm["S"], scale * arm["Q"]


@inlined
def _squash(x: float) -> float:
    """The softsign function."""
    return x / (1.0 + abs(x))
