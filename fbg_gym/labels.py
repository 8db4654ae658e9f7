"""The names of arms."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from fbg_gym.errors import InputError
from fbg_gym.io.delimited import clean_name


def checked_labels(labels: Iterable[Hashable] | None, n_arms: int) -> tuple[Hashable, ...] | None:
    """Return ``labels`` as a tuple if they give each arm a name of its own."""
    if labels is None:
        return None
    names = tuple(labels)
    if len(names) != n_arms:
        raise InputError(f"Got {len(names)} labels for {n_arms} arms; give one per arm.")
    if len(set(names)) != n_arms:
        seen: set[Hashable] = set()
        for name in names:
            if name in seen:
                raise InputError(f"The label {name!r} names two arms; labels must differ.")
            seen.add(name)
    return names


def pandas_labels(values: Any) -> tuple[Hashable, ...] | None:
    """The names on the last axis of a Series or a DataFrame, unless they only count the arms."""
    if not hasattr(values, "iloc"):
        return None
    names = values.axes[-1].tolist()
    return None if names == list(range(len(names))) else checked_labels(names, len(names))


def spellings(labels: Iterable[Hashable]) -> list[str]:
    """Each label as text, so that 7, 7.0 and "7" are one name, unless that merges two arms."""
    texts = [str(label) for label in labels]
    plain = [clean_name(text) for text in texts]
    plain = [name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name for name in plain]
    return plain if len(set(plain)) == len(plain) else texts


def match_labels(arms: Sequence[Hashable], columns: Sequence[Hashable]) -> list[int] | None:
    """For each arm of a graph, the table column of the same name.

    Returns None if one side only numbers its arms, so that they can only go by position.
    """
    arm_names, column_names = spellings(arms), spellings(columns)
    column_of = {name: column for column, name in enumerate(column_names)}
    missing = [name for name in arm_names if name not in column_of]
    extra = sorted(column_of.keys() - set(arm_names))
    if not missing and not extra:
        return [column_of[name] for name in arm_names]
    sides = (arm_names, column_names)
    counted = any(side == [str(arm) for arm in range(len(side))] for side in sides)
    numbered = any(all(map(str.isdigit, side)) for side in sides)
    if counted or (numbered and len(missing) == len(arm_names)):
        return None
    raise InputError(
        f"The graph's {len(arms)} arms and the loss table's {len(columns)} have different names. "
        f"Only in the graph: {_some(missing)}. Only in the table: {_some(extra)}. Use the same "
        "names in both, or drop the table's names to match by position."
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more if names else "none"
