"""The generalist's test for a change of an arm's mean, and its way of forgetting.

The test is Page's CUSUM, written as a bet. A loss x multiplies a bet's wealth W by
1 + stake (x - p), which is fair while the arm's mean stays p, and a wealth below 1 is topped up.
For Bernoulli losses that factor is the likelihood ratio of a shift in the odds. It needs no
logarithm, and one outlier cannot win much.
"""

from fbg_agents.learned.generalist.beliefs import N_BETS, Beliefs
from fbg_gym.kernels.jit import inlined, kernel

TINY = 1e-9


@inlined
def settle_bets(beliefs: Beliefs, v: int, loss: float) -> bool:
    """Settle the bets on arm v with its new loss, and say whether one has raised an alarm."""
    arm = beliefs.arms[v]
    surprise = loss - arm["p"]
    richest = 0.0
    for j in range(N_BETS):
        wealth = max(1.0, arm["W"][j] * (1.0 + arm["stakes"][j] * surprise))
        arm["W"][j] = wealth
        richest = max(richest, wealth)
    return bool(richest > beliefs.shared[0]["threshold"])


@inlined
def extend_range(beliefs: Beliefs, v: int, loss: float) -> None:
    """Count a loss of arm v, which is already in its record. A new extreme changes the stakes."""
    arm = beliefs.arms[v]
    if not arm["tested"]:
        arm["low"] = loss
        arm["high"] = loss
    arm["tested"] += 1.0
    if loss < arm["low"] or loss > arm["high"]:
        arm["low"] = min(arm["low"], loss)
        arm["high"] = max(arm["high"], loss)
        place_bets(beliefs, v)


@kernel
def place_bets(beliefs: Beliefs, v: int) -> None:
    """Bet against arm v's average, as if its losses were a coin on the ends of their range.

    So the less the losses vary, the smaller the shift that is noticed.
    """
    arm = beliefs.arms[v]
    shared = beliefs.shared[0]
    if not arm["tested"]:
        return
    p = arm["S"] / max(arm["n"], TINY)
    margin = shared["margin"] / (arm["tested"] + 1.0)
    below = max(p - max(0.0, min(arm["low"], p) - margin), 0.0) + TINY
    above = max(min(1.0, max(arm["high"], p) + margin) - p, 0.0) + TINY
    arm["p"] = p
    for j in range(2):
        r = shared["odds"][j]
        arm["stakes"][2 * j] = (r - 1.0) / (above + r * below)
        arm["stakes"][2 * j + 1] = (1.0 - r) / (below + r * above)


@kernel
def restart(beliefs: Beliefs, v: int, n_kept: float) -> None:
    """After an alarm on arm v, drop its record, and cut the others to under ``n_kept`` losses."""
    shared = beliefs.shared[0]
    wealth = beliefs.arms[v]["W"]
    shared["C"] += 1.0
    shared["jumps"] += max(wealth[2], wealth[3]) > max(wealth[0], wealth[1])
    for u in range(len(beliefs.arms)):
        arm = beliefs.arms[u]
        forget(beliefs, u, 0.0 if u == v else n_kept / (n_kept + arm["n"]))
        arm["tested"] = 0.0
        for j in range(N_BETS):
            arm["stakes"][j] = 0.0
            arm["W"][j] = 1.0


@inlined
def forget(beliefs: Beliefs, v: int, factor: float) -> None:
    """Multiply the weight of each of arm v's losses by ``factor``."""
    arm = beliefs.arms[v]
    arm["n"] *= factor
    arm["n2"] *= factor * factor
    arm["S"] *= factor
    arm["Q"] *= factor
