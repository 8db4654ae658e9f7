"""``make_vec_env``: SB3's envs for training, on one problem or a mixture, and on training seeds."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from fbg_agents.engine.task import SEED_LIMIT
from fbg_agents.learned.batches import batch_of
from fbg_agents.learned.native_vec_env import Group, NativeVecEnv
from fbg_agents.learned.scoring.training_record import RECORD, active_wrappers
from fbg_agents.learned.wrapping import Wrapper, brief, check_wrappers, layers_of, wrapped
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.envs.registry import RANKED_IDS, resolve_id
from fbg_gym.envs.training_tag import RANKED_BY_GRAPH
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.wrappers import RegretReward

MakeEnv = Callable[..., gym.Env[Any, Any]]
Mixture = Sequence[str | tuple[str, Mapping[str, Any]]]


def make_vec_env(
    env_id: str | MakeEnv | Mixture,
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | os.PathLike[str] | None = None,
    wrapper_class: Callable[..., Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    vec_env_cls: type[VecEnv] | None = None,
    vec_env_kwargs: Mapping[str, Any] | None = None,
    monitor_kwargs: Mapping[str, Any] | None = None,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    *,
    wrappers: Wrapper | Sequence[Wrapper] = (),
    training: bool = True,
    **options: Any,
) -> VecEnv:
    """SB3's ``make_vec_env``, on training seeds, with all envs stepped in compiled calls.

    It takes SB3's arguments, and gives its rewards, infos and monitor files. The ``episode`` entry
    of an info sums the id's own rewards, before any ``wrappers``, and gains ``regret``. Rendering,
    a wrapper that is not ours, a function in place of an id, or a ``vec_env_cls`` makes it step
    single envs, which is slower and otherwise the same.

    Args:
        env_id: An id, its short form such as ``"meta-hidden"``, or a function that makes an env.
            Or a mixture: a list of m items, each an id or a pair of an id and its options. Env i
            then plays item i mod m. Their spaces must agree, as those of the ranked ids do.
        n_envs: The number of envs.
        seed: Env i gets ``seed + i``. An algorithm's ``seed=`` replaces it, as always in SB3.
        wrappers: Wrappers of single envs, innermost first, inside any ``wrapper_class``.
        training: Add 2**31 to every seed, whoever sets it, so that no episode is one that
            ``compare`` scores. With False, seed s gives run s of ``compare``.
        **options: The env's options, as an alternative to ``env_kwargs``. In a mixture they are
            the defaults of every item.

    Example:
        >>> mixture = ["hidden-ranked", ("informed-ranked", {"graph": "random-star:50"})]
        >>> [game.n_arms for game in make_vec_env(mixture, 3).get_attr("game")]
        [10, 50, 10]
    """
    n_envs = check_int("n_envs", n_envs)
    first = check_int("start_index", start_index, 0)
    if not isinstance(env_kwargs, Mapping | None):
        raise InputError(f"env_kwargs must be a dict of the env's options, got {env_kwargs!r}.")
    if twice := sorted(options.keys() & (env_kwargs or {}).keys()):
        raise InputError(f"{twice[0]} is given twice, as a keyword and in env_kwargs; keep one.")
    options |= env_kwargs or {}
    wrappers = check_wrappers("wrappers", wrappers)
    if wrapper_class is not None and wrapper_kwargs:
        wrapper_class = functools.partial(wrapper_class, **wrapper_kwargs)
    wrappers += check_wrappers("wrapper_class", wrapper_class or ())
    logs = [monitor_dir and os.path.join(monitor_dir, str(first + i)) for i in range(n_envs)]
    monitor = dict(monitor_kwargs or {})

    groups = None
    if callable(env_id):  # It may make another problem each time.
        items = [_Item("the function", functools.partial(env_id, **options))]
    else:
        items = _items(env_id, options, n_envs)
        if not vec_env_cls and not vec_env_kwargs:
            groups = _native_groups(items, wrappers, logs, monitor)
    envs: _Seeded
    samples: list[Any] = []
    if groups is not None:
        samples = [group.batch for group in groups]
        _check_spaces(items, samples)
        envs = _SeededNativeVecEnv(groups)
        data = [data_of(group.batch.bare.game) for group in groups]
    else:
        if len(items) > 1:
            samples = [wrapped(item.make(), wrappers) for item in items]
            _check_spaces(items, samples)
        makers = [
            functools.partial(_monitored, items[i % len(items)].make, log, monitor, wrappers)
            for i, log in enumerate(logs)
        ]
        envs = _seeded(vec_env_cls or DummyVecEnv)(makers, **(vec_env_kwargs or {}))
        distinct = None if callable(env_id) else range(len(items))
        data = envs.env_method("training_data", indices=distinct)

    envs.seed_offset = SEED_LIMIT if check_flag("training", training) else 0
    record = {
        "seeds": [],
        "data": sorted(frozenset[str]().union(*data)),
        "wrappers": active_wrappers(envs),
    }
    setattr(envs.action_space, RECORD, record)
    if any(getattr(sample.action_space, RANKED_BY_GRAPH, False) for sample in samples):
        setattr(envs.action_space, RANKED_BY_GRAPH, True)  # It had only the first item's tag.
    if seed is not None:
        envs.seed(check_int("seed", seed, 0))
    return envs


class _Item(NamedTuple):
    """One problem of a mixture: what messages call it, and how to make it."""

    name: str
    make: Callable[[], gym.Env[Any, Any]]


def has_only_unranked_ids(env_id: Any) -> bool:
    """Whether ``env_id`` is an id or a mixture, and names no ranked id."""
    if isinstance(env_id, str) or _is_pair(env_id):
        env_id = [env_id]
    if not isinstance(env_id, list | tuple):
        return False
    names = [item[0] if _is_pair(item) else item for item in env_id]
    return all(isinstance(name, str) and resolve_id(name) not in RANKED_IDS for name in names)


def _items(mixture: Any, shared: Mapping[str, Any], n_envs: int) -> list[_Item]:
    if isinstance(mixture, str) or _is_pair(mixture):
        mixture = [mixture]
    if not isinstance(mixture, list | tuple) or not mixture:
        raise InputError(f"env_id must be an id, a function or a list of ids, got {mixture!r}.")
    if n_envs < len(mixture):
        raise InputError(
            f"The mixture has {len(mixture)} items, and each needs an env of its own, but n_envs "
            f"is {n_envs}."
        )
    items = []
    for place, given in enumerate(mixture):
        if not isinstance(given, str) and not _is_pair(given):
            raise InputError(
                f"Item {place} of the mixture is {given!r}. Give an id, or an id with its options, "
                "as in ('hidden-ranked', {'n_arms': 50})."
            )
        name, own = (given, {}) if isinstance(given, str) else given
        spec = gym.spec(resolve_id(name))  # With the spec, a subprocess needs no registration.
        options = {**shared, **own}
        if options.get("observation") == "graph" and spec.id not in RANKED_IDS:
            raise InputError("SB3 cannot read observation='graph'; use gymnasium.make_vec for it.")
        make = functools.partial(gym.make, spec, **options)
        items.append(_Item(f"item {place} ({name})", make))
    return items


def _is_pair(item: Any) -> bool:
    if not isinstance(item, list | tuple) or len(item) != 2:
        return False
    return isinstance(item[0], str) and isinstance(item[1], Mapping)


def _check_spaces(items: Sequence[_Item], envs: Sequence[Any]) -> None:
    spaces = [(env.observation_space, env.action_space) for env in envs]
    described = [f"{brief(observations)} and {actions}" for observations, actions in spaces]
    for place, item in enumerate(items):
        if spaces[place] != spaces[0]:
            raise InputError(
                f"The spaces of a mixture must agree, but {items[0].name} has {described[0]}, "
                f"and {item.name} has {described[place]}. The ranked ids, such as "
                "'hidden-ranked', agree for all sizes and modes."
            )


def _native_groups(
    items: Sequence[_Item], wrappers: Sequence[Wrapper], logs: list[Any], monitor: dict[str, Any]
) -> list[Group] | None:
    """A group for each item, or None if something needs single envs."""
    logged = tuple(monitor.get("info_keywords", ()))
    if monitor.keys() - {"info_keywords"} or set(logged) - {"regret"}:
        return None
    groups = []
    for place, item in enumerate(items):
        env = item.make()
        batch = batch_of(env, wrappers, len(logs[place :: len(items)]))
        if batch is None:
            return None
        logs_regret = any(isinstance(layer, RegretReward) for layer in layers_of(env))
        groups.append(Group(batch, logs_regret))
    for place, group in enumerate(groups):
        group.log_to([log for log in logs[place :: len(items)] if log], logged)
    return groups


def _monitored(
    make: Callable[[], Any], log: Any, monitor: Mapping[str, Any], wrappers: Sequence[Wrapper]
) -> Any:
    return wrapped(_WithRegret(Monitor(make(), log, **monitor)), wrappers)


class _Seeded(VecEnv):
    """Shifts its seeds out of the range that is scored, or else keeps a record of them."""

    seed_offset = 0

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Give env i the seed ``seed + i`` at the next reset, shifted if this is for training."""
        first = super().seed(seed)[0] or 0
        return super().seed(first + self.seed_offset)

    def reset(self) -> Any:
        """Start an episode in every env."""
        scored = {int(seed) for seed in self._seeds if seed is not None and seed < SEED_LIMIT}
        if scored:
            record = getattr(self.action_space, RECORD)
            record["seeds"] = sorted(scored.union(record["seeds"]))
        return super().reset()  # type: ignore[safe-super]


class _SeededNativeVecEnv(_Seeded, NativeVecEnv):
    pass


class _SeededDummyVecEnv(_Seeded, DummyVecEnv):
    pass


def _seeded(cls: type[VecEnv]) -> Any:
    return _SeededDummyVecEnv if cls is DummyVecEnv else type(cls.__name__, (_Seeded, cls), {})


class _WithRegret(gym.Wrapper[Any, Any, Any, Any]):
    """Copies the regret into Monitor's record, unless a time limit cut the episode short."""

    passive = True

    def training_data(self) -> frozenset[str]:
        """The fingerprints of its problem, which may live in another process."""
        return data_of(getattr(self.unwrapped, "game", None))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if "episode" in info and "regret" in info:
            info["episode"]["regret"] = info["regret"]
        return observation, reward, terminated, truncated, info
