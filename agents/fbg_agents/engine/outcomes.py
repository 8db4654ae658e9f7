"""What a block of actions paid and revealed, worked out after it was played."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.game import Episode
from fbg_gym.graphs.process import KernelGraphs, RowFiller, StoredGraphs, row_filler
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.adversaries import CalledLosses
from fbg_gym.losses.process import KernelLosses, LossKernel
from fbg_gym.records import Feedback
from fbg_gym.setting import Rule

_FIELDS = frozenset({"arms", "losses"})
"""What a replay reads of the feedback."""


class Replay:
    """Follows the actions of a run in a fresh ``episode`` of the same seed.

    It takes the fastest of three ways. Losses and graphs that depend on the round alone are
    looked up. A setting that gives its rounds as kernels is played again through those.
    Anything else is played again round by round, which is right for every problem.

    Args:
        episode: The episode, before its first round.
        is_scored: Whether the caller adds each block to the episode's ledger.
    """

    def __init__(self, episode: Any, is_scored: bool = True) -> None:
        self.episode = episode
        self._is_scored = is_scored
        self._n_arms = episode.game.n_arms
        self._first = 1
        self._arms = np.zeros(0, np.int64)
        self._by_arm = isinstance(episode, Episode)
        self._looks_up = self._by_arm and _can_look_up(episode)
        self._rule = _compiled_rule(episode) if self._by_arm and not self._looks_up else None

    def follow(self, actions: Ints) -> None:
        """Go on to the next block. An action that is no arm ends a run, and plays no round."""
        self._first += len(self._arms)
        self._arms = actions[actions < self._n_arms]
        self._count = len(actions)
        self._fees = self._block_fees() if self._looks_up or self._rule else None
        self._paid: Floats | None = None
        self._seen: Ints | None = None
        losses = self.episode.losses if self._by_arm else None
        # What is not compiled is played now, since a ledger may score only what has been played.
        if self._fees is None:
            self._paid, self._seen = self._play_in_python()
        elif self._rule is not None:
            self._paid, self._seen = self._play_compiled(self._rule)
        elif isinstance(losses, CalledLosses):
            self._paid = self._read_table(losses)
        if isinstance(losses, CalledLosses) and not self._is_scored:
            self.episode.ledger.add(actions)  # Or the stream would keep every round for it.

    def paid(self) -> Floats:
        """What the learner paid in each round of the block."""
        paid = self._paid
        if paid is None:
            losses = self.episode.losses
            paid = np.zeros(self._count)
            _payer(losses.loss)(losses.params, losses.key, self._first, self._arms, paid)
        return paid if self._fees is None else paid + self._fees

    def seen(self) -> Ints:
        """How often the block revealed each arm. Ask once after every block, or never."""
        if self._seen is not None:
            return self._seen
        graphs = self.episode.graphs
        k = self._n_arms
        seen = np.zeros(k, np.int64)
        if isinstance(graphs, KernelGraphs):
            count = _counter(row_filler(graphs.edge))
            count(graphs.params, graphs.key, self._first, self._arms, np.empty(k, np.int32), seen)
        elif isinstance(graphs, StoredGraphs):
            turns = (self._first - 1 + np.arange(len(self._arms))) % len(graphs.graphs)
            indptr, indices = graphs.rows
            rows, counts = np.unique(turns * k + self._arms, return_counts=True)
            for row, times in zip(rows, counts, strict=True):
                seen[indices[indptr[row] : indptr[row + 1]]] += times
        else:
            seen = self._play_in_python()[1]
        return seen

    def _block_fees(self) -> Floats | None:
        """What the rules add to the block's losses; None if one of them cannot say."""
        total = np.zeros(self._count)
        for rule in self.episode.rules if len(self._arms) else ():
            fees = rule.fees(self._arms)
            if fees is None:
                return None
            total[: len(self._arms)] += fees
        return total

    def _read_table(self, losses: CalledLosses) -> Floats:
        paid = np.zeros(self._count)
        done = 0
        while done < len(self._arms):
            t = self._first + done
            block = losses.calls.block(t, min(len(self._arms) - done, losses.calls.block_size()))
            rows = block.values["losses"][t - block.first :]
            arms = self._arms[done : done + len(rows)]
            paid[done : done + len(arms)] = rows[np.arange(len(arms)), arms]
            losses.note_played(t, arms)
            done += len(arms)
        return paid

    def _play_compiled(self, rule: Rule) -> tuple[Floats, Ints]:
        paid = np.zeros(self._count)
        seen = np.zeros(self._n_arms, np.int64)
        for start in range(0, len(self._arms), rule.block):
            arms = self._arms[start : start + rule.block]
            rounds = rule.rounds(_FIELDS, self._first + start, len(arms))
            _player(rounds.feedback)(rounds.state, self._first + start, arms, paid[start:], seen)
        return paid, seen

    def _play_in_python(self) -> tuple[Floats, Ints]:
        paid = np.zeros(self._count)
        seen = np.zeros(self._n_arms, np.int64)
        for i, arm in enumerate(self._arms.tolist()):
            feedback, paid[i] = self.episode.play(arm)
            if self._by_arm:
                seen[feedback.arms] += 1
        return paid, seen


def _can_look_up(episode: Episode) -> bool:
    """Whether the losses of a block of rounds can be had without playing them."""
    if isinstance(episode.losses, CalledLosses):
        has_compiled_graphs = isinstance(episode.graphs, StoredGraphs | KernelGraphs)
        return has_compiled_graphs and not episode.losses.calls.adaptive
    return isinstance(episode.losses, KernelLosses)


def _compiled_rule(episode: Episode) -> Rule | None:
    """The rule whose kernels show all that is paid and revealed, if there is one."""
    rules = [rule for rule in episode.rules if rule.concerns(_FIELDS)]
    if len(rules) == 1 and rules[0].has_rounds(_FIELDS) and episode.game.facts.self_loops:
        return rules[0]
    return None


@functools.cache
def _player(feedback_of: Callable[[Any, int, int], Feedback]) -> Callable[..., None]:
    @kernel
    def play(state: Any, first: int, arms: Ints, paid: Floats, seen: Ints) -> None:
        for i in range(len(arms)):
            feedback = feedback_of(state, first + i, arms[i])
            for j in range(len(feedback.arms)):
                seen[feedback.arms[j]] += 1
                if feedback.arms[j] == arms[i]:
                    paid[i] = feedback.losses[j]

    return play


@functools.cache
def _payer(loss: LossKernel) -> Callable[[Floats, int, int, Ints, Floats], None]:
    @kernel
    def pay(params: Floats, key: int, first: int, arms: Ints, paid: Floats) -> None:
        for i in range(len(arms)):
            paid[i] = loss(params, key, first + i, arms[i])

    return pay


@functools.cache
def _counter(fill_row: RowFiller) -> Callable[[Floats, int, int, Ints, Any, Ints], None]:
    @kernel
    def count(params: Floats, key: int, first: int, arms: Ints, row: Any, seen: Ints) -> None:
        for i in range(len(arms)):
            for j in range(fill_row(params, key, first + i, arms[i], len(seen), row)):
                seen[row[j]] += 1

    return count
