"""Plays one round of many episodes of a setting, into dense envs x arms arrays.

It calls the kernels that the setting's ``Rule.rounds`` gives the compiled loop, a block of rounds
at a time. An episode that has no such kernels is played by its own ``Episode``.
"""

from typing import Any

import numpy as np

from fbg_gym.arrays import Bits, Flags, Floats, Ints, Losses
from fbg_gym.envs.extended import Fields
from fbg_gym.envs.observations import write_graph
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import JIT_ENABLED, kernel
from fbg_gym.records import Context
from fbg_gym.setting import Rounds, Setting, bind_context, bind_feedback, context_at, feedback_at

_MOST_ROUNDS = 256
"""In a block."""


def field_keys(setting: Setting) -> list[str]:
    """The keys that ``setting`` adds to an observation, in the order of a flat one."""
    keys = []
    if setting.shows_awake:
        keys.append("awake")
    if setting.shows_features:
        keys.append("features")
    if setting.shows_readings:
        keys += ["readings", "read"]
    return keys


class SettingRounds:
    """The running episodes of a batch, in which every arm reveals its own loss.

    Args:
        sizes: The length of each of the setting's fields, by its key.
        with_graph: Whether the disclosed graphs will be asked for.

    Attributes:
        t: The number of rounds that each episode has played.
        observed: Which arms each last round revealed.
        losses: Their losses, and 0 elsewhere.
    """

    def __init__(self, game: Game, n_envs: int, sizes: dict[str, int], with_graph: bool) -> None:
        self.game = game
        self.t = np.zeros(n_envs, np.int64)
        self.observed = np.zeros((n_envs, game.n_arms), np.int8)
        self.losses = np.zeros((n_envs, game.n_arms), np.float32)
        # An array that the observation lacks has no columns.
        self._graphs = np.zeros((n_envs, game.n_arms**2 if with_graph else 0), np.int8)
        self._no_graphs = np.zeros((n_envs, 0), np.int8)
        self._awake = np.zeros((n_envs, sizes.get("awake", 0)), np.int8)
        self._features = np.zeros((n_envs, sizes.get("features", 0)), np.float32)
        self._readings = np.zeros((n_envs, sizes.get("readings", 0)), np.float32)
        self._read = np.zeros(self._readings.shape, np.int8)
        self._keys = list(sizes)
        self._asked = {"arms", "losses", *sizes, *(["graph"] if with_graph else [])}
        self._episodes: dict[int, Episode] = {}
        self._plain: set[int] = set()
        self._compiled = np.zeros(n_envs, np.bool_)
        self._blocks: dict[int, Rounds] = {}
        self._block_ends = np.zeros(n_envs, np.int64)  # The last round of each block.
        self._unbind()

    def start(self, e: int, episode: Episode) -> None:
        """Make ``episode`` the one that env e plays."""
        self._episodes[e] = episode
        self.t[e] = self._block_ends[e] = 0
        for array in (self.observed, self.losses, self._graphs, self._readings, self._read):
            array[e] = 0
        self._blocks.pop(e, None)
        has_rounds = len(episode.rules) == 1 and episode.rules[0].has_rounds(self._asked)
        self._compiled[e] = has_rounds and JIT_ENABLED  # Else kernels have no addresses.
        if self._compiled[e]:
            self._plain.discard(e)
        else:
            self._plain.add(e)
        self._show_context(e)

    def play(self, arms: Ints, active: Flags) -> Floats:
        """Play valid arms in the active envs, and return the losses paid."""
        paid = np.zeros(len(arms))
        chosen = active & self._compiled
        self._draw_blocks(chosen)
        self.t += active
        before, after = self._graphs, self._no_graphs
        if self.game.reveal != "informed":
            before, after = after, before
        dense = self.observed, self.losses, self._readings, self._read, after
        _play(self._contexts, self._feedbacks, chosen, self.t, arms, paid, *dense)
        for e in self._plain:
            if active[e]:
                paid[e] = self._play_in_python(e, int(arms[e]))
        ahead = chosen & (self.t < self._block_ends)
        _look_ahead(self._contexts, ahead, self.t, self._awake, self._features, before)
        for e in (active & ~ahead).nonzero()[0].tolist():
            self._show_context(e)
        return paid

    def disclosed_graphs(self) -> Bits:
        """Each env's disclosed graph as a row-major row; zeros where there is none."""
        return self._graphs.copy()

    def fields(self) -> Fields:
        """The setting's stacked fields, as new arrays."""
        arrays: Fields = {"awake": self._awake, "features": self._features}
        arrays |= {"readings": self._readings, "read": self._read}
        return {key: arrays[key].copy() for key in self._keys}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_bound": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._unbind()
        for e in self._blocks:
            self._bind(e)

    def _unbind(self) -> None:
        self._bound: dict[int, tuple[Ints, Ints]] = {}  # What the addresses below point to.
        self._contexts, self._feedbacks = np.zeros((2, len(self.t), 2), np.int64)

    def _bind(self, e: int) -> None:
        block = self._blocks[e]
        context = bind_context(block.context, block.state)
        feedback = bind_feedback(block.feedback, block.state)
        self._bound[e] = context, feedback
        self._contexts[e] = context[:2]
        self._feedbacks[e] = feedback[:2]

    def _draw_blocks(self, chosen: Flags) -> None:
        """Draw the next block for each of these envs that has played its last one."""
        for e in (chosen & (self.t == self._block_ends)).nonzero()[0].tolist():
            (rule,) = self._episodes[e].rules
            played = self.t.item(e)
            share = max(1, 16 * rule.block // len(self.t))  # All blocks are held at once.
            count = min(_MOST_ROUNDS, rule.block, share, self.game.horizon - played)
            self._blocks[e] = rule.rounds(self._asked, played + 1, count)
            self._block_ends[e] = played + count
            self._bind(e)

    def _play_in_python(self, e: int, arm: int) -> float:
        feedback, loss = self._episodes[e].play(arm)
        _fill(self.observed[e], self.losses[e], feedback.arms, feedback.losses)
        if feedback.readings is not None and self._readings.size:
            _fill(self._read[e], self._readings[e], *feedback.readings)
        return loss

    def _show_context(self, e: int) -> None:
        """Write what is shown between two rounds, from Python: at a block's ends, or with none."""
        episode = self._episodes[e]
        episode.t = self.t.item(e)
        self._features[e] = self._awake[e] = self._graphs[e] = 0
        if episode.t < self.game.horizon or self._awake.size:  # The last observation has a mask.
            context = Context(episode.t + 1)
            for rule in episode.rules:
                rule.inform(context)
            if self._awake.size:
                self._awake[e, context.awake] = 1
            if self._features.size:
                self._features[e] = context.features
        if self._graphs.size and (graph := episode.disclosed_graph()) is not None:
            _write_graph(graph.rows, self._graphs[e])


@kernel
def _play(
    contexts: Ints,
    feedbacks: Ints,
    chosen: Flags,
    t: Ints,
    arms: Ints,
    paid: Floats,
    observed: Bits,
    losses: Losses,
    readings: Losses,
    read: Bits,
    graphs: Bits,
) -> None:
    for e in range(len(chosen)):
        if chosen[e]:
            context_at(contexts[e], (t[e],))  # A rule may prepare the round in it.
            feedback = feedback_at(feedbacks[e], (t[e], arms[e]))
            paid[e] = feedback.own_loss
            _fill(observed[e], losses[e], feedback.arms, feedback.losses)
            if readings.shape[1] and feedback.readings is not None:
                _fill(read[e], readings[e], feedback.readings.sources, feedback.readings.values)
            if graphs.shape[1] and feedback.graph is not None:
                _write_graph(feedback.graph.rows, graphs[e])


@kernel
def _look_ahead(
    contexts: Ints, chosen: Flags, t: Ints, awake: Bits, features: Losses, graphs: Bits
) -> None:
    """Write what is shown of the coming round."""
    for e in range(len(chosen)):
        if chosen[e]:
            context = context_at(contexts[e], (t[e] + 1,))
            if awake.shape[1] and context.awake is not None:
                for v in range(awake.shape[1]):
                    awake[e, v] = 0
                for j in range(len(context.awake)):
                    awake[e, context.awake[j]] = 1
            if context.features is not None:
                for j in range(features.shape[1]):
                    features[e, j] = context.features[j]
            if graphs.shape[1] and context.graph is not None:
                _write_graph(context.graph.rows, graphs[e])


@kernel
def _fill(mask: Bits, dense: Losses, indices: Any, values: Floats) -> None:
    """Set ``dense`` to ``values`` at ``indices`` and to 0 elsewhere, and mark those in ``mask``."""
    for v in range(len(mask)):
        mask[v] = 0
        dense[v] = 0
    for j in range(len(indices)):
        mask[indices[j]] = 1
        dense[indices[j]] = values[j]


@kernel
def _write_graph(rows: Rows, flat: Bits) -> None:
    for cell in range(len(flat)):
        flat[cell] = 0
    write_graph(rows.indptr, rows.indices, flat)
