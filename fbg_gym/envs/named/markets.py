"""Selling: posted prices, and the reserve price of an auction."""

import functools
import os
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.named.hidden import DependentGraphs
from fbg_gym.errors import InputError, check_int
from fbg_gym.graphs.process import EdgeKernel, GraphStream, KernelGraphs
from fbg_gym.io.sharing import shared
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.limits import MAX_ARMS, check_table_size
from fbg_gym.losses.checks import unit_array
from fbg_gym.losses.process import KernelLosses, LossKernel, LossProcess, LossStream
from fbg_gym.losses.table import Order, Table
from fbg_gym.seeding import Setup
from fbg_gym.strings import call, parse_path


class Pricing(FeedbackGraphEnv):
    """Post a price, and learn only whether the buyer bought.

    The example of Cohen, Hazan and Koren (2016). A buyer with value v buys at price x if v >= x;
    the loss is 1 - x after a sale, else 1. A sale reveals every lower price, as in the paper.
    That a refusal reveals every higher one is our addition. The graph would give v away, so it
    stays hidden.

    The graph depends on the losses, so side observations are biased and the guarantees for
    i.i.d. losses do not apply. Under uniform play on the default problem, price 0.8 has mean loss
    0.84 but its observed losses average 0.94: a refusal at 0.8 can be seen from all eight prices
    up to it, a sale only from the three from it upwards. Our addition turns this bias round:
    without it they would average 0.78. There are 1,000 rounds by default.

    Args:
        prices: Increasing prices in (0, 1]; by default 1/K, 2/K, ..., 1 with K = 10.
        valuations: The buyers' values in [0, 1], as an array, a path or a DataFrame. By default
            they are uniform.
        order: Whether given valuations ``"replay"`` in order or are drawn ``"iid"``.
    """

    reveals = ("hidden",)
    own_parts = ("graph", "losses")

    def __init__(
        self,
        *,
        prices: ArrayLike | None = None,
        valuations: Any = None,
        order: Order = "replay",
        **options: Any,
    ) -> None:
        self._refuse_own_parts(options)
        x = _levels("prices", prices, options.get("n_arms"), first=1)
        if np.float32(1 - x[0]) == 1:
            raise InputError(f"prices must be above 0, so that a sale shows; got {x[0]:g}.")
        if valuations is None:
            losses: LossProcess = _Market(_posted_loss, x[None], 1 - x * (1 - x))
        else:
            values = unit_array("The valuations", _read("valuations", valuations), ("round",))
            check_table_size("The table of valuations x prices", len(values) * len(x))
            losses = Table(1 - x * (values[:, None] >= x), order=order)
        graphs = _SaleGraphs()
        graphs.labels = _labels(x)
        super().__init__(graphs, losses, **options)


class Auction(FeedbackGraphEnv):
    """Set the reserve price of a second-price auction.

    With top bids b1 >= b2, reserve x earns max(x, b2) if b1 >= x and nothing otherwise; the loss
    is 1 minus that. The seller sees the bids that meet the reserve, so a reserve reveals the
    losses of all higher ones. This fixed graph has alpha = gamma = 1 and mas = K. It is not the
    auction graph of Mohri's lecture, whose alpha is (K - 1) / 2. There are 1,000 rounds by default.

    Args:
        reserves: Increasing reserves in [0, 1]; by default 0, 1/K, ..., 1 - 1/K with K = 10.
        bidders: The number of bidders, each uniform on [0, 1]; 2 by default.
        bids: Real bids in [0, 1] in their place: a rounds x bidders array with 0 for no bid, a
            path or a DataFrame.
        order: Whether given bids ``"replay"`` in order or are drawn ``"iid"``.
    """

    own_parts = ("graph", "losses")

    def __init__(
        self,
        *,
        reserves: ArrayLike | None = None,
        bidders: int | None = None,
        bids: Any = None,
        order: Order = "replay",
        **options: Any,
    ) -> None:
        self._refuse_own_parts(options)
        x = _levels("reserves", reserves, options.get("n_arms"), first=0)
        if bids is None:
            n = 2 if bidders is None else check_int("bidders", bidders)
            revenue = (n - 1) / (n + 1) + x**n - 2 * n / (n + 1) * x ** (n + 1)
            params = np.stack([x, np.full(len(x), n)])
            losses: LossProcess = _Market(_reserve_loss, params, 1 - revenue)
        elif bidders is not None:
            raise InputError("Give either bids or bidders, not both.")
        else:
            table = unit_array("The bids", _read("bids", bids), ("round", "bidder"))
            check_table_size("The table of auctions x reserves", len(table) * len(x))
            ranked = np.sort(np.pad(table, ((0, 0), (1, 0))), axis=1)
            first = ranked[:, -1:]
            second = ranked[:, -2:-1]
            losses = Table(1 - np.maximum(x, second) * (first >= x), order=order)
        super().__init__("total-order", losses, **options)
        self.game.labels = _labels(x)


def _levels(name: str, given: ArrayLike | None, n_arms: int | None, first: int) -> Floats:
    """The given prices, or K evenly spaced ones from ``first``/K on."""
    if given is None:
        count = 10 if n_arms is None else check_int("n_arms", n_arms, 1, MAX_ARMS)
        return np.arange(first, first + count) / count
    levels = unit_array(f"The {name}", given, ("arm",))
    if np.any(np.diff(levels) <= 0):
        raise InputError(f"{name} must increase, got {levels.tolist()}.")
    return levels


def _labels(levels: Floats) -> list[float]:
    return [round(level, 10) for level in levels.tolist()]


@shared
def _read(kind: str, source: Any) -> Any:
    """Read valuations or bids from a path or a DataFrame; an array stays as it is."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        return source
    from fbg_gym.losses import readers

    reader: Callable[..., Any] = getattr(readers, f"read_{kind}")
    if isinstance(source, str):
        path, _, options = parse_path(source)
        return call(reader, f"a file of {kind}", [path], options)
    return reader(source)


class _Market(LossProcess):
    iid = True

    def __init__(self, loss: LossKernel, params: Floats, means: Floats) -> None:
        self._loss = loss
        self._params = params
        self._means = means
        self.n_arms = len(means)

    def start(self, setup: Setup) -> KernelLosses:
        return KernelLosses(self._loss, self._params, setup, self._means)


@kernel
def _posted_loss(prices: Floats, key: int, t: int, arm: int) -> np.float32:
    price = prices[0, arm]
    value = unit(fold(key, t))
    return np.float32(1.0 - price if value >= price else 1.0)


@kernel
def _reserve_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    reserve = params[0, arm]
    n = params[1, arm]
    first = unit(fold(fold(key, t), 0)) ** (1.0 / n)  # The greatest of n uniform bids,
    second = first * unit(fold(fold(key, t), 1)) ** (1.0 / (n - 1.0)) if n > 1 else 0.0  # the next.
    return np.float32(1.0 - max(reserve, second) if first >= reserve else 1.0)


class _SaleGraphs(DependentGraphs):
    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        drawn = cast(KernelLosses, losses)
        return KernelGraphs(_sale_edge(drawn.loss), drawn.params, drawn.key, setup.n_arms)


@functools.cache
def _sale_edge(loss: LossKernel) -> EdgeKernel:
    @kernel
    def edge(params: Floats, key: int, t: int, u: int, v: int) -> bool:
        sold = loss(params, key, t, u) < 1.0
        return v <= u if sold else v >= u

    return edge
