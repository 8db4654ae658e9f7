"""The regrets of a batch of episodes."""

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.envs.switching_cost import NO_ARM
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.regret import GapLedger, Ledger

_LOG_ROUNDS = 256


class Scores:
    """Each episode's regret, exactly as a single env's ledger gives it.

    Constant gaps are summed for all envs at once. For any other ledger, the arms are logged and
    scored when the log is full or the regret is asked for.
    """

    def __init__(self, n_envs: int, n_arms: int, switching_cost: float) -> None:
        self._gaps = np.zeros((n_envs, n_arms))
        self._regret = np.zeros(n_envs)
        self._ledgers: dict[int, Ledger] = {}
        self._log = np.zeros((n_envs, _LOG_ROUNDS), np.int64)
        self._logged = np.zeros(n_envs, np.int64)
        self._log_limit = _LOG_ROUNDS
        self._switching_cost = switching_cost
        self._held = np.full(n_envs, NO_ARM)
        self._switches = np.zeros(n_envs, np.int64)

    def start(self, e: int, ledger: Ledger) -> None:
        """Begin a new episode in env e. The ledger leaves switching costs out."""
        self._regret[e] = self._logged[e] = self._switches[e] = 0
        self._held[e] = NO_ARM
        if type(ledger) is GapLedger:
            self._gaps[e] = ledger.gaps
            self._ledgers.pop(e, None)
        else:
            self._gaps[e] = 0
            self._ledgers[e] = ledger
            self._log_limit = min(self._log_limit, ledger.batch)

    def add(self, arms: Ints, active: Flags, paid: Floats) -> None:
        """Score a round of the active envs, and add any switching costs to ``paid``."""
        _add_gaps(self._gaps, arms, active, self._regret)
        if self._switching_cost:
            _charge_switches(self._switching_cost, arms, active, self._held, self._switches, paid)
        if self._ledgers and _log_arms(arms, active, self._log, self._logged) >= self._log_limit:
            self._score_log()

    def regret(self) -> Floats:
        """Each episode's regret so far, as a new array."""
        self._score_log()
        if self._switching_cost:
            return self._regret + self._switching_cost * self._switches
        return self._regret.copy()

    def _score_log(self) -> None:
        for e, ledger in self._ledgers.items():
            if self._logged[e]:
                self._regret[e] = ledger.add(self._log[e, : self._logged[e]])[-1]
                self._logged[e] = 0


@kernel
def _add_gaps(gaps: Floats, arms: Ints, active: Flags, regret: Floats) -> None:
    for e in range(len(arms)):
        if active[e]:
            regret[e] += gaps[e, arms[e]]


@kernel
def _charge_switches(
    cost: float, arms: Ints, active: Flags, held: Ints, switches: Ints, paid: Floats
) -> None:
    for e in range(len(arms)):
        if active[e]:
            switched = arms[e] != held[e]
            held[e] = arms[e]
            switches[e] += switched
            paid[e] += cost * switched


@kernel
def _log_arms(arms: Ints, active: Flags, log: Ints, logged: Ints) -> int:
    """Append to each active env's log, and return the length of the longest."""
    longest = 0
    for e in range(len(arms)):
        if active[e]:
            log[e, logged[e]] = arms[e]
            logged[e] += 1
        longest = max(longest, logged[e])
    return longest
