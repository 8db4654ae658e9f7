"""Calls users' functions for one episode, and proves that a seed always gives the same sequence.

Each episode calls its own copy of the functions. Some state is beyond any copy, such as NumPy's
global generator or a class attribute. To find it, the first episode of a process is played again
on a second copy, and the checksums of the two are compared.
"""

import contextlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.callables.copying import Objects, fresh_copy, large_containers, never_written, state_of
from fbg_gym.callables.inspection import check_arguments, name_of
from fbg_gym.errors import InputError

UNREPEATABLE = (
    "gave two different sequences from the same seed, so agents would not face the same problem. "
    "Draw only from the rng that is passed in. Keep any state in a closure, a global or the "
    "attributes of a callable object, and not in a class, a module, a file or a generator."
)
_PROOF_GROWTH = 16
"""An unfinished episode is played again each time that it has grown by this factor."""
_MOST_WATCHED_ROUNDS = 2**16


class Reader(Protocol):
    """Checks and converts one kind of value, such as losses."""

    def snapshot(self, t: int, value: Any) -> Any:
        """A value that is no plain array, in a form that the function's next call cannot change."""

    def read(self, first: int, values: list[Any], checksum: int) -> tuple[Any, int]:
        """The values of the rounds from ``first`` on as one block, and the checksum after them.

        The checksum must not depend on how the rounds are cut into blocks.
        """


class Block(NamedTuple):
    """Rounds ``first`` to ``last``, with what each reader made of them."""

    first: int
    last: int
    values: dict[str, Any]


class UserFunction:
    """A function of the user's that is called once a round.

    Args:
        role: What messages call it, such as ``"loss function"``.
        function: It takes ``(t, rng)``, or ``(t, actions, rng)`` if it is ``adaptive``.
        gives: The names of what it returns: one value, or a pair.
        fix: Advice for a function that takes other arguments.
    """

    def __init__(
        self, role: str, function: Any, gives: tuple[str, ...], *, adaptive: bool, fix: str = ""
    ) -> None:
        arguments = ("t", "actions", "rng") if adaptive else ("t", "rng")
        check_arguments(f"The {role}", function, arguments, fix)
        self.name = f"{role} {name_of(function)}"
        self.function = function
        self.gives = gives
        self.adaptive = adaptive
        self.findings: dict[tuple[UserFunction, ...], _Findings] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "findings": {}}


@dataclass
class _Findings:
    """What this process has found out about some functions that are called together."""

    only_read: Objects = field(default_factory=dict)  # Large containers that need no copy.
    view_arrays: bool = True  # False once a function has failed on read-only arrays.
    proved: int = 0  # The most rounds that have been played twice alike.


class _Copy(NamedTuple):
    """A copy of the functions, each with its description and its generator."""

    calls: list[tuple[UserFunction, Any, np.random.Generator]]
    has_views: bool


class Calls:
    """The rounds that the user's functions give in one episode.

    The functions of an episode are copied together, so they share what they share in Python. Each
    round calls the one that was added last first.

    Attributes:
        readers: For each name of a value, its reader.
        arm_names: The arms' names in order, once some value has named them.
        drawn: The number of rounds for which the functions have been called.
        adaptive: Whether a function sees the actions, so that rounds cannot be drawn ahead.
    """

    def __init__(self, n_arms: int, horizon: int) -> None:
        self.readers: dict[str, Reader] = {}
        self.arm_names: Any = None
        self.drawn = 0
        self.adaptive = False
        self._n_arms = n_arms
        self._horizon = horizon
        self._functions: tuple[UserFunction, ...] = ()
        self._keys: tuple[int, ...] = ()
        self._copy: _Copy | None = None
        self._checksums: dict[str, int] = {}
        self._block = self._previous = Block(1, 0, {})
        self._actions = np.zeros(16, np.int64)

    def add(self, function: UserFunction, key: int) -> None:
        """Have ``function`` called each round, with a generator made from ``key``."""
        self._functions = (function, *self._functions)
        self._keys = (key, *self._keys)
        self._checksums |= dict.fromkeys(function.gives, 0)
        self.adaptive = any(each.adaptive for each in self._functions)

    def block(self, t: int, ahead: int = 1) -> Block:
        """The block that holds round t. A new one ends ``ahead`` rounds after round t - 1.

        Rounds are asked for in order, but going back by one is allowed.
        """
        if t > self.drawn:
            self._draw(t + ahead - 1)
        return self._block if t >= self._block.first else self._previous

    def block_size(self) -> int:
        """The most rounds to hold at once."""
        cells = self._n_arms**2 if "graph" in self.readers else self._n_arms
        return max(1, min(1024, 2**18 // cells))

    def note_actions(self, first: int, actions: Any) -> None:
        """Take note of the arms that were played from round ``first`` on."""
        end = first - 1 + len(actions)
        if end > len(self._actions):
            self._actions = np.pad(self._actions, (0, end))
        self._actions[first - 1 : end] = actions

    def skip(self, first: int, actions: Any) -> None:
        """Pass over the rounds of these actions. A function may keep state, so it meets each."""
        self.note_actions(first, actions)
        last = first - 1 + len(actions)
        while self.drawn < last:
            self._draw(min(last, self.drawn + self.block_size()))

    def digest(self) -> int | None:
        """A checksum of a whole episode, if every agent should meet the same one."""
        return (
            None if self.adaptive or self.drawn < self._horizon else sum(self._checksums.values())
        )

    def __getstate__(self) -> dict[str, Any]:
        """A copied or pickled episode makes its own copy of the functions, and catches up."""
        return {**vars(self), "_copy": None}

    def _draw(self, last: int) -> None:
        """Call the functions up to round ``last``."""
        findings = self._findings()
        copy = self._copy or self._replayed(findings)
        self._copy = None  # After an error, it would be in the middle of a round.
        checksums = self._checksums.copy()
        try:
            block = self._play(copy, self.drawn + 1, last, checksums)
        except Exception:
            if not copy.has_views:
                raise
            block = None
        if block is None:  # Perhaps it wrote to a large array. Any other error comes again.
            findings.view_arrays = False
            return self._draw(last)
        self._copy = copy
        self._checksums = checksums
        self._previous = self._block
        self._block = block
        self.drawn = last
        if last > findings.proved and self._proof_is_due(findings):
            self._replayed(findings)
            findings.proved = last

    def _proof_is_due(self, findings: _Findings) -> bool:
        has_grown = self.drawn >= _PROOF_GROWTH * findings.proved
        is_early = _PROOF_GROWTH * self.drawn <= self._horizon
        return (has_grown and is_early) or self.drawn == self._horizon

    def _replayed(self, findings: _Findings) -> _Copy:
        """A fresh copy that has played the rounds so far again, and given the same."""
        copy = self._fresh(findings)
        checksums = dict.fromkeys(self._checksums, 0)
        size = self.block_size()
        try:
            for first in range(1, self.drawn + 1, size):
                self._play(copy, first, min(first + size - 1, self.drawn), checksums)
        except Exception as error:
            raise self._unrepeatable() from error
        if checksums != self._checksums:
            raise self._unrepeatable()
        return copy

    def _unrepeatable(self) -> InputError:
        names = " or the ".join(each.name for each in self._functions)
        return InputError(f"By round {self.drawn:,}, the {names} {UNREPEATABLE}")

    def _fresh(self, findings: _Findings) -> _Copy:
        originals = [each.function for each in self._functions]
        copies = fresh_copy(originals, findings.only_read, view_arrays=findings.view_arrays)
        rngs = [np.random.default_rng(key) for key in self._keys]
        return _Copy(list(zip(self._functions, copies, rngs, strict=True)), findings.view_arrays)

    def _play(self, copy: _Copy, first: int, last: int, checksums: dict[str, int]) -> Block:
        """Play some rounds, and take them into ``checksums``."""
        kept: dict[str, list[Any]] = {name: [] for name in checksums}
        actions = _locked(self._actions) if self.adaptive else self._actions
        for t in range(first, last + 1):
            for user, call, rng in copy.calls:
                try:
                    given = call(t, actions[: t - 1], rng) if user.adaptive else call(t, rng)
                except Exception as error:
                    if t > first:  # A bad value in an earlier round is the first error.
                        self._read(first, kept, checksums)
                    error.add_note(f"It came from the {user.name}, in round {t}.")
                    raise
                if type(given) is np.ndarray and len(user.gives) == 1:
                    kept[user.gives[0]].append(given.copy())
                else:
                    self._keep(user, t, given, kept)
        return Block(first, last, self._read(first, kept, checksums))

    def _read(
        self, first: int, kept: dict[str, list[Any]], checksums: dict[str, int]
    ) -> dict[str, Any]:
        values = {}
        for user in self._functions:
            try:
                for name in reversed(user.gives):
                    read = self.readers[name].read
                    values[name], checksums[name] = read(first, kept[name], checksums[name])
            except InputError as error:
                raise _blamed(user, error) from None
        return values

    def _keep(self, user: UserFunction, t: int, given: Any, kept: dict[str, list[Any]]) -> None:
        try:
            for name, value in _named(user.gives, given, t):
                is_plain = type(value) is np.ndarray
                kept[name].append(
                    value.copy() if is_plain else self.readers[name].snapshot(t, value)
                )
        except InputError as error:
            raise _blamed(user, error) from None

    def _findings(self) -> _Findings:
        known = self._functions[0].findings
        partners = self._functions[1:]
        if partners not in known:
            known[partners] = _Findings(self._only_read())
        return known[partners]

    def _only_read(self) -> Objects:
        """The large containers that the code does not write to, and a trial leaves unchanged."""
        originals = [each.function for each in self._functions]
        large = large_containers(originals)
        try:
            large = large and never_written(originals, large)
        except Exception:  # A pickling hook of the user's has failed.
            return {}
        if not large:
            return {}
        functions, copies = fresh_copy((originals, large), {}, view_arrays=True)
        if functions is originals:
            return {}
        rng = np.random.default_rng(0)
        rounds = min(self._horizon, _MOST_WATCHED_ROUNDS)
        actions = _locked(rng.integers(self._n_arms, size=rounds))
        with contextlib.suppress(Exception):  # Then all is copied, and the episode reports it.
            before = list(map(state_of, copies))
            for t in range(1, rounds + 1):
                for user, function in zip(self._functions, functions, strict=True):
                    function(*((t, actions[: t - 1], rng) if user.adaptive else (t, rng)))
            after = map(state_of, copies)
            states = zip(large, before, after, strict=True)
            return {id(item): item for item, old, new in states if old == new}
        return {}


def _blamed(user: UserFunction, error: InputError) -> InputError:
    return InputError(f"{error} That came from the {user.name}.")


def _named(names: tuple[str, ...], given: Any, t: int) -> Any:
    if len(names) == 1:
        return ((names[0], given),)
    if not isinstance(given, tuple | list) or len(given) != 2:
        found = f"{len(given)} values" if isinstance(given, tuple | list) else type(given).__name__
        raise InputError(f"Round {t} needs the pair ({', '.join(names)}), got {found}.")
    return (names[1], given[1]), (names[0], given[0])  # The graph may name the arms.


def _locked(actions: Ints) -> Ints:
    view = actions.view()
    view.flags.writeable = False
    return view
