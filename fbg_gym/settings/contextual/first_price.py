"""Bidding in a first-price auction, where the graph depends on the rival's bid."""

import math
from collections.abc import Set
from typing import Any, NamedTuple, cast

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints, Losses, read_only
from fbg_gym.assemble import Parts
from fbg_gym.envs.named.hidden import DependentGraphs
from fbg_gym.envs.observations import Observer
from fbg_gym.errors import check_int
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.process import GraphStream, KernelGraphs
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.kernels.samplers import normal
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.losses.process import KernelLosses, LossStream
from fbg_gym.records import Context, Feedback, Readings, Reveal
from fbg_gym.seeding import Setup, setting_key
from fbg_gym.setting import Rounds
from fbg_gym.settings.contextual.base import ContextualEnv, WithFeatures
from fbg_gym.settings.contextual.rounds import (
    Block,
    ContextualLosses,
    ContextualProcess,
    ShowsFeatures,
    context_of,
    feedback_of,
)
from fbg_gym.settings.observations import LastReadings, WithReadings

_SPREAD = 0.05


class FirstPrice(ContextualEnv):
    """Bid for an item against a rival, and pay your own bid if you win.

    After the auction of Zhang, Zhang, Luo and Mineiro (2024); the numbers are ours. The arms are
    bids b, evenly spaced from 0 to 1. The ``features`` are x1 and x2, uniform on [-1, 1], and a
    constant 1. The rival's price is y = 0.4 + 0.2 x1 + Normal(0, 0.05^2), and the item's value is
    z = 0.6 + 0.3 x2 + Uniform(-0.1, 0.1). A bid of at least y wins and loses (1 - z + b) / 2; any
    other loses 1/2.

    A losing bid reveals all losing bids, and a winning one itself and all higher bids. That graph
    would give y away, so it is shown only after the round. It depends on the losses, which makes
    a regression on the revealed losses biased. So the ``readings`` hold y after every round
    (source 0), and z after a win (source 1).

    Regret is against the best bid for each round's features. By default there are 11 bids and
    2,000 rounds.
    """

    default_arms = 11
    default_horizon = 2000
    reveals = ("uninformed", "hidden")
    own_parts = ("graph", "losses")

    def __init__(self, *, n_arms: int | None = None, **options: Any) -> None:
        self._refuse_own_parts(options)
        k = check_int("n_arms", self.default_arms if n_arms is None else n_arms, 2, MAX_DENSE_ARMS)
        self._bids = read_only(np.arange(k) / (k - 1))
        graphs = _Outcomes()
        graphs.labels = self._bids.round(10).tolist()
        super().__init__(graphs, _Items(self._bids), **options)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        game = Game(parts, reveal, instance_seed)
        count = len(_Items.feature_names)
        return game.extended(_Setting(), _join, n_features=count, bids=self._bids)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        return LastReadings(super()._make_observer(observation, with_graph), 2, 0, 1)


class _Setting(WithFeatures, WithReadings):
    pass


class _Items(ContextualProcess):
    feature_names = ("x1", "x2", "constant")

    def __init__(self, bids: Floats) -> None:
        self._bids = np.array(bids)
        self.n_arms = len(bids)

    def start(self, setup: Setup) -> ContextualLosses:
        return _Auctions(_loss, _mean, self._bids, setup)


class _Auctions(ContextualLosses):
    def features(self, first: int, count: int) -> Losses:
        features = np.ones((count, 3), np.float32)
        _fill_features(self.key, first, features)
        return features


class _Outcomes(DependentGraphs):
    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        drawn = cast(KernelLosses, losses)
        return KernelGraphs(_edge, drawn.params, drawn.key, setup.n_arms)


@kernel
def _feature(key: int, t: int, j: int) -> float:
    return float(np.float32(2 * unit(fold(setting_key(key, t), j)) - 1))


@kernel
def _fill_features(key: int, first: int, features: Losses) -> None:
    for i in range(len(features)):
        for j in range(2):
            features[i, j] = _feature(key, first + i, j)


@kernel
def _price(key: int, t: int) -> float:
    price = 0.4 + 0.2 * _feature(key, t, 0) + _SPREAD * normal(fold(fold(key, t), 0))
    return float(np.float32(min(max(price, 0.0), 1.0)))


@kernel
def _value(key: int, t: int) -> float:
    noise = 0.2 * unit(fold(fold(key, t), 1)) - 0.1
    return float(np.float32(0.6 + 0.3 * _feature(key, t, 1) + noise))


@kernel
def _loss(bids: Floats, key: int, t: int, arm: int) -> np.float32:
    gain = _value(key, t) - bids[0, arm] if bids[0, arm] >= _price(key, t) else 0.0
    return np.float32((1 - gain) / 2)


@kernel
def _mean(bids: Floats, key: int, t: int, arm: int) -> np.float32:
    shortfall = 0.4 + 0.2 * _feature(key, t, 0) - bids[0, arm]
    wins = math.erfc(shortfall / (_SPREAD * math.sqrt(2))) / 2
    return np.float32((1 - wins * (0.6 + 0.3 * _feature(key, t, 1) - bids[0, arm])) / 2)


@kernel
def _edge(bids: Floats, key: int, t: int, u: int, v: int) -> bool:
    price = _price(key, t)
    return v >= u if bids[0, u] >= price else bool(bids[0, v] < price)


@kernel
def _read(bids: Floats, key: int, t: int, arm: int, prices: Floats) -> int:
    """Write the price and the value, and return how many of the two the bidder sees."""
    prices[0] = _price(key, t)
    prices[1] = _value(key, t)
    return 2 if bids[0, arm] >= prices[0] else 1


def _join(episode: Episode, rng: np.random.Generator) -> None:
    episode.rules += (_ShowsPrices(episode),)


class _ShowsPrices(ShowsFeatures):
    def settle(self, feedback: Feedback, loss: float) -> float:
        prices = np.empty(2)
        seen = _read(self.losses.params, self.losses.key, feedback.t, feedback.arm, prices)
        feedback.readings = Readings(np.arange(seen, dtype=np.int32), prices[:seen].copy())
        return loss

    def fees(self, arms: Ints) -> float:
        return 0.0

    def concerns(self, fields: Set[str]) -> bool:
        return "readings" in fields or super().concerns(fields)

    def rounds(self, fields: Set[str], first: int, count: int) -> Rounds:
        block = super().rounds(fields, first, count).state
        room = np.empty(2)
        sources = np.arange(2, dtype=np.int32)
        state = _Priced(block, self.losses.params, self.losses.key, sources, room)
        return Rounds(_context, _feedback, state)


class _Priced(NamedTuple):
    block: Block
    bids: Floats
    key: int
    sources: Arms
    prices: Floats


@kernel
def _context(state: _Priced, t: int) -> Context:
    return context_of(state.block, t)


@kernel
def _feedback(state: _Priced, t: int, arm: int) -> Feedback:
    plain = feedback_of(state.block, t, arm)
    seen = _read(state.bids, state.key, t, arm, state.prices)
    readings = Readings(part(state.sources, 0, seen), part(state.prices, 0, seen))
    return Feedback(t, arm, plain.arms, plain.losses, plain.graph, readings)
