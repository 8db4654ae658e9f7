"""Plays one round of many episodes of the standard setting, into dense envs x arms arrays.

Episodes whose losses and graphs are compiled, and shaped like the first one's, are played by
compiled loops over their stacked parameters. Any other, such as a user's Python adversary, is
played by its own ``Episode``.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Arms, Bits, Flags, Floats, Ints, Losses
from fbg_gym.envs.extended import Fields
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.masks import CHUNK, chunk_end
from fbg_gym.graphs.process import EdgeKernel, KernelGraphs, StoredGraphs
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.process import KernelLosses, LossKernel

MAX_STACK_BYTES = 2**29


class StandardRounds:
    """The running episodes of a batch, and what their last rounds revealed.

    Attributes:
        t: The number of rounds that each episode has played.
        observed: Which arms each last round revealed.
        losses: Their losses, and 0 elsewhere.
    """

    def __init__(self, game: Game, n_envs: int) -> None:
        self.game = game
        self.t = np.zeros(n_envs, np.int64)
        self.observed = np.zeros((n_envs, game.n_arms), np.int8)
        self.losses = np.zeros((n_envs, game.n_arms), np.float32)
        self._plain: dict[int, Episode] = {}
        self._compiled = np.zeros(n_envs, np.bool_)
        self._kernels: tuple[LossKernel, EdgeKernel | None] | None = None
        self._loss_keys, self._edge_keys = np.zeros((2, n_envs), np.int64)
        self._loss_params = _Stack(n_envs)
        self._edge_params = _Stack(n_envs)
        self._indptr = _Stack(n_envs)
        self._indices = _Stack(n_envs, padded=True)
        # Fixed graphs are written out once an episode, and then copied.
        self._dense: Bits | None = None
        self._in_dense = np.zeros(n_envs, np.bool_)

    def start(self, e: int, episode: Episode) -> None:
        """Make ``episode`` the one that env e plays."""
        self.t[e] = self.observed[e] = self.losses[e] = 0
        if self._dense is not None:
            self._dense[e] = self._in_dense[e] = 0
        self._compiled[e] = self._stack(e, episode)
        self._plain.pop(e, None)
        if not self._compiled[e]:
            self._plain[e] = episode

    def play(self, arms: Ints, active: Flags) -> Floats:
        """Play valid arms in the active envs, and return the losses paid."""
        paid = np.zeros(len(arms))
        self.t += active
        if self._kernels is not None:
            chosen = active & self._compiled
            self._reveal(chosen, self.t, arms, self.observed)
            params, keys = self._loss_params.data, self._loss_keys
            pay = _payer(self._kernels[0])
            pay(params, keys, chosen, self.t, arms, self.observed, self.losses, paid)
        for e, episode in self._plain.items():
            if active[e]:
                feedback, paid[e] = episode.play(int(arms[e]))
                self.observed[e] = self.losses[e] = 0
                self.observed[e, feedback.arms] = 1
                self.losses[e, feedback.arms] = feedback.losses
        return paid

    def disclosed_graphs(self) -> Bits:
        """Each env's disclosed graph as a row-major row; zeros where there is none."""
        n_envs, n_arms = self.observed.shape
        if self._kernels is None or self.game.reveal == "hidden":
            graphs = np.zeros((n_envs, n_arms**2), np.int8)
        else:
            graphs = self._compiled_graphs()
        for e, episode in self._plain.items():
            graph = episode.disclosed_graph()
            if graph is not None:
                sources, targets = graph.edges()
                graphs[e].reshape(n_arms, n_arms)[sources, targets] = 1
        return graphs

    def fields(self) -> Fields:
        """The fields that a setting adds to the observation: here none."""
        return {}

    def _compiled_graphs(self) -> Bits:
        n_envs, n_arms = self.observed.shape
        t = self.t + (self.game.reveal == "informed")
        shown = self._compiled & (t >= 1) & (t <= self.game.horizon)
        if self._indptr.data.shape[-1] != n_arms + 1:  # The graphs change from round to round.
            graphs = np.zeros((n_envs, n_arms**2), np.int8)
            self._reveal(shown, t, np.full(n_envs, _ALL_ARMS), graphs)
            return graphs
        if self._dense is None:
            self._dense = np.zeros((n_envs, n_arms**2), np.int8)
        changed = shown != self._in_dense
        if changed.any():
            self._dense[changed] = 0
            self._reveal(changed & shown, t, np.full(n_envs, _ALL_ARMS), self._dense)
            self._in_dense = shown
        return self._dense.copy()

    def _reveal(self, chosen: Flags, t: Ints, arms: Ints, out: Bits) -> None:
        assert self._kernels is not None
        edge, n_arms = self._kernels[1], self.game.n_arms
        if edge is None:
            _reveal_stored(self._indptr.data, self._indices.data, n_arms, chosen, t, arms, out)
        else:
            _revealer(edge)(self._edge_params.data, self._edge_keys, n_arms, chosen, t, arms, out)

    def _stack(self, e: int, episode: Episode) -> bool:
        """Hand the episode to the compiled loops, if they can play it."""
        losses, graphs = episode.losses, episode.graphs
        if not isinstance(losses, KernelLosses) or type(losses).play is not KernelLosses.play:
            return False
        edge = None
        if type(graphs) is KernelGraphs:
            edge, self._edge_keys[e] = graphs.edge, graphs.key
            parts = [(self._edge_params, graphs.params)]
        elif type(graphs) is StoredGraphs:
            parts = list(zip((self._indptr, self._indices), graphs.rows, strict=True))  # type: ignore[arg-type]
        else:
            return False
        self._loss_keys[e] = losses.key
        parts.append((self._loss_params, losses.params))
        self._kernels = self._kernels or (losses.loss, edge)
        return self._kernels == (losses.loss, edge) and all(s.put(e, a) for s, a in parts)


class _Stack:
    """One array per env, that of env e being ``data[min(e, len(data) - 1)]``.

    While all envs give the very same array, such as a large table, it is held once.
    """

    def __init__(self, n_envs: int, *, padded: bool = False) -> None:
        self.data: NDArray[Any] = np.empty(0)
        self._n_envs, self._padded = n_envs, padded
        self._shared: NDArray[Any] | None = None

    def put(self, e: int, array: NDArray[Any]) -> bool:
        """Store the array of env e, if it fits."""
        if not len(self.data):
            self._shared, self.data = array, array[None]
        if array is self._shared:
            return True
        misshapen = not self._padded and array.shape != self.data.shape[1:]
        if misshapen or array.nbytes * self._n_envs > MAX_STACK_BYTES:
            return False
        if self._shared is not None:
            self._shared, self.data = None, self.data.repeat(self._n_envs, axis=0)
        if len(array) > self.data.shape[1]:
            self.data = np.pad(self.data, [(0, 0), (0, len(array) - self.data.shape[1])])
        self.data[e, : len(array)] = array
        return True


_ALL_ARMS = -1
"""In place of an arm: write the rows of all arms, one after the other."""


@kernel
def _sources(arm: int, n_arms: int) -> tuple[int, int]:
    """The range of arms whose rows are to be written."""
    return (0, n_arms) if arm == _ALL_ARMS else (arm, arm + 1)


@kernel
def _reveal_stored(
    indptrs: Ints, indices: Arms, n_arms: int, chosen: Flags, t: Ints, arms: Ints, out: Bits
) -> None:
    cycle = (indptrs.shape[1] - 1) // n_arms
    for e in range(len(chosen)):
        if chosen[e]:
            indptr = indptrs[min(e, len(indptrs) - 1)]
            targets = indices[min(e, len(indices) - 1)]
            first, stop = _sources(arms[e], n_arms)
            for cell in range(out.shape[1]):
                out[e, cell] = 0
            offset = 0 if cycle == 1 else (t[e] - 1) % cycle * n_arms
            for u in range(first, stop):
                row = offset + u
                for j in range(indptr[row], indptr[row + 1]):
                    out[e, (u - first) * n_arms + targets[j]] = 1


@functools.cache
def _revealer(edge: EdgeKernel) -> Callable[..., None]:
    @kernel
    def reveal(
        params: Floats, keys: Ints, n_arms: int, chosen: Flags, t: Ints, arms: Ints, out: Bits
    ) -> None:
        for e in range(len(chosen)):
            if chosen[e]:
                own = params[min(e, len(params) - 1)]
                key = keys[e]
                now = t[e]
                first, stop = _sources(arms[e], n_arms)
                for u in range(first, stop):
                    start = (u - first) * n_arms
                    for v in range(n_arms):
                        out[e, np.uint64(start + v)] = edge(own, key, now, u, v)

    return reveal


@functools.cache
def _payer(loss: LossKernel) -> Callable[..., None]:
    @kernel
    def pay(
        params: Floats,
        keys: Ints,
        chosen: Flags,
        t: Ints,
        arms: Ints,
        observed: Bits,
        losses: Losses,
        paid: Floats,
    ) -> None:
        for e in range(len(chosen)):
            if chosen[e]:
                own = params[min(e, len(params) - 1)]
                key = keys[e]
                now = t[e]
                paid[e] = loss(own, key, now, arms[e])
                mask = observed[e]
                for v in range(len(mask)):
                    losses[e, v] = 0.0
                for start in range(0, len(mask), CHUNK):
                    for v in range(start, chunk_end(mask, start)):
                        if mask[v]:
                            losses[e, v] = loss(own, key, now, v)

    return pay
