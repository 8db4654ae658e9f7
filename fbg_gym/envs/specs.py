"""Gives an env's ``spec`` a JSON form, as Minari stores it, whatever data its options hold.

A value that JSON lacks is written as ``{"$fbg": [kind, arguments]}``, and such a spec names
:func:`remake` as its entry point. Stored specs hold both, so kinds are only ever added. A Python
function has no such form, and ``to_json`` raises Gymnasium's usual ``TypeError``.
"""

import dataclasses
import datetime
import os
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from fbg_gym.arguments import KeepsArguments
from fbg_gym.foreign_types import is_a
from fbg_gym.graphs import FeedbackGraph, GraphSequence
from fbg_gym.losses.table import Log, Table

_TAG = "$fbg"
_REMAKE = "fbg_gym.envs.specs:remake"
_KINDS = {
    "tuple": "builtins:tuple",
    "set": "builtins:set",
    "dict": "builtins:dict",
    "time": "pandas:Timestamp",
    "array": "numpy:array",
    "sparse": "scipy.sparse:coo_array",
    "series": "pandas:Series",
    "frame": "pandas:DataFrame",
    "index": "pandas:Index",
    "networkx": "fbg_gym.envs.specs:_networkx",
    "FeedbackGraph": "fbg_gym.graphs:FeedbackGraph.from_edges",
    "GraphSequence": "fbg_gym.graphs:GraphSequence",
    "ProbabilisticGraph": "fbg_gym.graphs:ProbabilisticGraph",
    "Log": "fbg_gym.losses.table:Log",
    **{
        name: f"fbg_gym.losses:{name}"
        for name in ("Bernoulli", "Beta", "Correlated", "Normal", "Piecewise", "Table")
    },
}
"""All that reading a spec can call."""


class _Spec(EnvSpec):
    def to_json(self) -> str:
        fields = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}
        options = {key: _written(value) for key, value in self.kwargs.items()}
        if isinstance(self.entry_point, str):
            fields |= {"entry_point": _REMAKE, "vector_entry_point": None}
            fields["kwargs"] = {"entry_point": self.entry_point, **options}
        return EnvSpec(**fields).to_json()


def _set_spec(env: Any, spec: EnvSpec | None) -> None:
    if spec is not None and not _is_plain(spec.kwargs):
        spec = _Spec(**{f.name: getattr(spec, f.name) for f in dataclasses.fields(spec) if f.init})
    env._spec = spec


json_spec: Any = property(lambda env: getattr(env, "_spec", None), _set_spec)
"""An env class's ``spec``. Its ``kwargs`` stay as they were given."""


def remake(entry_point: str, **options: Any) -> Any:
    """The env of a spec that was read from JSON."""
    return load_env_creator(entry_point)(**_read(options))


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)


def _written(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return _written(value.item())
    if isinstance(value, list | range):
        return [_written(item) for item in value]
    if _is_plain(value) or (found := _as_call(value)) is None:
        return value
    kind, values, options = found
    return {_TAG: [kind, _written(values), {key: _written(options[key]) for key in options}]}


def _as_call(value: Any) -> tuple[str, list[Any], Mapping[str, Any]] | None:
    """A kind, and the arguments with which it makes ``value`` again."""
    if isinstance(value, tuple | set | frozenset):
        return "tuple" if isinstance(value, tuple) else "set", [list(value)], {}
    if isinstance(value, Mapping):
        return "dict", [[list(pair) for pair in value.items()]], {}
    if isinstance(value, datetime.date):
        return "time", [value.isoformat()], {}
    if isinstance(value, np.ndarray):
        return "array", [value.tolist(), str(value.dtype)], {}
    if hasattr(value, "tocoo"):
        cells = value.tocoo()
        return "sparse", [(cells.data, (cells.row, cells.col)), cells.shape], {}
    if is_a(value, "networkx", "Graph"):
        flags = [value.is_directed(), value.is_multigraph()]
        return "networkx", [*flags, list(value.nodes(data=True)), list(value.edges(data=True))], {}
    if is_a(value, "pandas", "Index"):
        named = {} if value.nlevels > 1 else {"name": value.name}
        return "index", [value.tolist()], named
    if is_a(value, "pandas", "Series"):
        return "series", [value.tolist(), value.index], {"name": value.name}
    if is_a(value, "pandas", "DataFrame"):
        return "frame", [value.astype(object).to_numpy().tolist(), value.index, value.columns], {}
    if type(value) is FeedbackGraph:
        kept = {key: getattr(value, key) for key in ("directed", "labels", "notes")}
        return "FeedbackGraph", [value.n_arms, *value.edges()], kept | {"self_loops": "as-given"}
    if type(value) is GraphSequence:
        return "GraphSequence", [value._stream.graphs], {"cycle": value.horizon is None}
    if type(value) is Table:
        kept = {key: getattr(value, key) for key in ("labels", "order", "notes")}
        return "Table", [value.losses], kept
    if type(value) is Log:
        arms = [value.labels[arm] for arm in value._owners]  # type: ignore[index]
        return "Log", [arms, value.losses], {"notes": value.notes}
    kind = type(value).__name__
    ours = kind in _KINDS and resolve_name(_KINDS[kind]) is type(value)
    if ours and isinstance(value, KeepsArguments):
        return kind, list(value.arguments[0]), value.arguments[1]
    return None


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return [_read(item) for item in value]
    if type(value) is not dict:
        return value
    if _TAG not in value:
        return {key: _read(item) for key, item in value.items()}
    kind, values, options = value[_TAG]
    return resolve_name(_KINDS[kind])(*_read(values), **_read(options))


def _networkx(directed: bool, multiple: bool, nodes: list[Any], edges: list[Any]) -> Any:
    name = "DiGraph" if directed else "Graph"
    graph = resolve_name(f"networkx:Multi{name}" if multiple else f"networkx:{name}")()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph
