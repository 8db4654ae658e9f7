"""The least lower confidence bound, usually found without scanning the other arms.

An index falls as the width sqrt(c ln t) grows. So over the next few rounds, the leader's index is
at most its value at the first round's width, and a rival's is at least its value at a slightly
greater one. While the first stays below the second, the leader is still the best. This shortcut
never changes which arm is played.
"""

import math
from typing import Any

import numpy as np

from fbg_agents.ops.scans import scans
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.kernels.hints import part, seldom
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.lanes import aligned, filled, lanes, where

# Looking these up is several times faster than a logarithm, a root and a division.
_TABLED = 2**17
_ROOTS = 1.0 / np.sqrt(np.arange(float(_TABLED)).clip(1))
_WIDTHS = np.sqrt(2.0 * np.log(np.arange(float(_TABLED)).clip(1))).clip(1e-30)

_FEW = 16
_UNSEEN = 1e100
"""The spread of an arm not yet observed. It comes first, even at round 1's width of 1e-30."""


class ConfidenceBounds:
    """Each arm's index ``m(i) - sqrt(c ln t / n(i))``, from the losses observed of it.

    Attributes:
        counts: n, the number of each arm's observations. Change it only through :meth:`observe`.

    Example:
        >>> bounds = ConfidenceBounds(2, c=2.0)
        >>> bounds.observe(0, 0.25)
        >>> bounds.indices(t=2).round(2).tolist()
        [-0.93, -inf]
    """

    def __init__(self, n_arms: int, c: float = 2.0) -> None:
        self.c = check_real("c", c, 0, 1e12)
        self.counts = np.zeros(n_arms, np.int64)
        size = max(n_arms, _FEW)
        self._totals = aligned(size)
        self._spreads = aligned(size, _UNSEEN)  # 1 / sqrt(n).
        self._totals[n_arms:] = math.inf  # Padding, which is never the least.
        self._scale = max(math.sqrt(self.c / 2), 1e-30)
        self._roots = _ROOTS
        self._widths = _WIDTHS
        # In rounds _first to _last, widths lie between _narrow and _wide, and no arm but _leader
        # has an index below _bar. A bar of -inf claims nothing.
        self._leader = 0
        self._bar = -math.inf
        self._first = 0
        self._last = 0
        self._narrow = 0.0
        self._wide = 0.0

    @property
    def totals(self) -> Floats:
        """The sum of each arm's observations."""
        return part(self._totals, 0, len(self.counts))

    @property
    def means(self) -> Floats:
        """m, as a new array. It is -inf for an arm not yet observed, which so comes first."""
        return np.where(self.counts > 0, self.totals / np.maximum(self.counts, 1), -np.inf)

    def observe(self, i: int, loss: float) -> None:
        """Count one loss of arm i."""
        at = np.uint64(i)  # Unsigned, which spares the test for a negative index.
        n = self.counts[at] + 1
        total = self._totals[at] + loss
        spread = (
            _next_root(self._spreads[at], n) if seldom(n >= _TABLED) else self._roots[np.uint64(n)]
        )
        self.counts[at] = n
        self._totals[at] = total
        self._spreads[at] = spread
        if self._bar > -math.inf and i != self._leader:
            self._bar = min(self._bar, _index(total, spread, self._wide))

    def least(self, t: int, stream: Stream) -> int:
        """An arm with the least index in round t. Unobserved arms come first; ties are random."""
        totals = self._totals
        spreads = self._spreads
        last = self._leader
        own = _index(totals[np.uint64(last)], spreads[np.uint64(last)], self._narrow)
        if not seldom((t < self._first) | (t > self._last) | (not own < self._bar)):
            return last
        unit = self._widths[np.uint64(t)] if t < _TABLED else math.sqrt(2.0 * math.log(t))
        width = self._scale * unit
        # sqrt(2 ln t) is concave, with slope 1 / (t unit). So it grows by at most 14 / t here.
        self._first = t
        self._last = t + int(14.0 * unit)
        self._narrow = width
        self._wide = self._scale * (unit + 14.1 / t)
        now, later = (totals, spreads, width), (totals, spreads, self._wide)
        if len(totals) == _FEW:  # A constant size spares the scans their masks.
            self._leader = _argmin(now, _FEW, stream)
            self._bar = _least_rival((later, self._leader), _FEW)
        else:
            self._leader = _argmin(now, len(totals), stream)
            self._bar = -math.inf
            if self._leader == last:  # Else a bar is seldom worth a second scan.
                self._bar = _least_rival((later, last), len(totals))
        return self._leader

    def indices(self, t: int) -> Floats:
        """Every arm's index in round t; -inf for one not yet observed."""
        return self.intervals(t)[0]

    def intervals(self, t: int) -> tuple[Floats, Floats]:
        """The indices, and the upper bounds that lie as far above the means."""
        m = self.means
        radius = np.sqrt(self.c * math.log(t) / np.maximum(self.counts, 1))
        return m - radius, np.where(self.counts > 0, m + radius, np.inf)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_roots": None, "_widths": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _roots=_ROOTS, _widths=_WIDTHS)


@inlined
def _next_root(last: float, n: int) -> float:
    """1 / sqrt(n) from 1 / sqrt(n - 1), by a series that is exact to rounding beyond the table."""
    h = 1.0 - n * (last * last)
    return last + last * h * (0.5 + 0.375 * h)


@inlined
def _index(total: Any, spread: Any, width: Any) -> Any:
    """``total / n - width / sqrt(n)``, of one arm or of eight."""
    return (total * spread - width) * spread


@inlined
def _indices(source: tuple[Floats, Floats, float], start: int, bits: int) -> Any:
    totals, spreads, width = source
    return _index(lanes(totals, start, bits), lanes(spreads, start, bits), filled(width))


@inlined
def _of_rivals(source: tuple[tuple[Floats, Floats, float], int], start: int, bits: int) -> Any:
    leader = source[1] - start
    rivals = bits & ~(1 << leader) if 0 <= leader < 8 else bits
    return where(rivals, _indices(source[0], start, bits), filled(np.inf))


_argmin = scans(_indices)[1]
_least_rival = scans(_of_rivals)[0]
