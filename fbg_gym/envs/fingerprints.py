"""Fingerprints of the data in a problem, by which a model's training data is known again.

Trained models store them, so a fingerprint that was once given must keep its meaning.
"""

import hashlib
from typing import Any

import numpy as np


def data_of(game: Any) -> frozenset[str]:
    """Fingerprints of what all episodes of ``game`` share, and so a model could learn by heart.

    That is its table of losses, in any order of its rows and arms and under any graph, and an
    instance that ``instance_seed=`` pins. A problem that is drawn afresh has none.
    """
    losses = getattr(game, "losses", None)  # An MDP has no loss process.
    found = {f"table:{_digest(table)}" for table in (losses.tables() if losses else ())}
    if getattr(game, "instance_seed", None) is not None:
        key = instance_key(game.instance_seed, game.n_arms)
        found.add(f"{key},losses={_pinned_losses(game)}")
    return frozenset(found)


def instance_key(seed: int, n_arms: int) -> str:
    """The start of a pinned instance's fingerprint. Alone, it stands for any such instance."""
    return f"instance:seed={int(seed)},n_arms={n_arms}"


def _pinned_losses(game: Any) -> str:
    """What tells apart the instances that one seed pins in different problems.

    That is their means, which give the best arm away under any graph, horizon and noise. Without
    constant means it is only the kind of the losses, which errs on the side of refusing.
    """
    losses = getattr(game.run(0), "losses", None)
    if losses is None:
        return f"{game.setting.name}:{game.problem.n_states}"
    if losses.means is None:
        return f"{game.setting.name}:{type(game.losses).__name__}"
    return hashlib.sha256(np.asarray(losses.means, np.float32).tobytes()).hexdigest()[:16]


def _digest(table: Any) -> str:
    """Covers which values share a row and which a column, but not the order of either."""
    rows = np.zeros(len(table), np.uint64)
    for column in np.atleast_2d(table.T):
        values = _scrambled((column.astype(np.float64) + 0.0).view(np.uint64))  # -0.0 is 0.0.
        rows += _scrambled(values + _scrambled(values.sum(keepdims=True)))
    return hashlib.sha256(np.sort(rows).tobytes()).hexdigest()[:32]


def _scrambled(bits: Any) -> Any:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # Those of SplitMix64.
        bits = (bits ^ (bits >> 31)) * np.uint64(factor) + 1
    return bits ^ (bits >> 31)
