"""The invariants straight from their definitions, on dense boolean arrays."""

from itertools import combinations

import numpy as np


def random_adjacency(rng, n):
    """A directed graph of any density, with few or many two-way edges, and some self-loops."""
    edges = rng.random((n, n)) < rng.uniform(0.05, 0.8)
    mirrored = rng.random((n, n)) < rng.choice([0, 0.5, 1])
    return edges | (edges & mirrored).T


def among(adjacency, arms):
    return adjacency[np.ix_(arms, arms)] & ~np.eye(len(arms), dtype=bool)


def is_independent(adjacency, arms):
    return not among(adjacency, arms).any()


def is_acyclic(adjacency, arms):
    edges = among(adjacency, arms)
    while len(edges) and not (entered := edges.any(axis=0)).all():
        edges = edges[entered][:, entered]
    return not len(edges)


def is_clique(adjacency, arms):
    return among(adjacency, arms).sum() == len(arms) * (len(arms) - 1)


def is_clique_partition(adjacency, cliques):
    arms = sorted(arm for clique in cliques for arm in clique)
    return arms == list(range(len(adjacency))) and all(is_clique(adjacency, c) for c in cliques)


def dominates(adjacency, arms):
    return (adjacency | np.eye(len(adjacency), dtype=bool))[list(arms)].any(axis=0).all()


def weak_arms(adjacency):
    return [
        v
        for v, column in enumerate(adjacency.T)
        if column.any() and not column[v] and not np.delete(column, v).all()
    ]


def weakly_dominates(adjacency, arms):
    return adjacency[list(arms)].any(axis=0)[weak_arms(adjacency)].all()


def _first_size(test, adjacency, sizes):
    arms = range(len(adjacency))
    return next(k for k in sizes if any(test(adjacency, c) for c in combinations(arms, k)))


def largest(test, adjacency):
    return _first_size(test, adjacency, range(len(adjacency), 0, -1))


def smallest(test, adjacency):
    return _first_size(test, adjacency, range(len(adjacency) + 1))


def fewest_cliques(adjacency):
    mutual = (adjacency & adjacency.T).tolist()

    def place(arm, cliques):
        if arm == len(mutual):
            return len(cliques)
        options = [
            [*cliques[:at], [*clique, arm], *cliques[at + 1 :]]
            for at, clique in enumerate(cliques)
            if all(mutual[arm][member] for member in clique)
        ]
        return min(place(arm + 1, option) for option in [*options, [*cliques, [arm]]])

    return place(0, [])
