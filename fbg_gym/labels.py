"""The names of arms."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

from fbg_gym.errors import InputError
from fbg_gym.io.cells import clean_name, counts, name_key

Match = Literal["name", "position"]
MATCHES: tuple[Match, ...] = ("name", "position")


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


def refuse_missing_labels(labels: Iterable[Hashable], source: str) -> None:
    """Refuse NaN, None and pandas' NA, which would make one arm of all that lack a name."""
    for label in labels:
        if not isinstance(label, str | int) and str(label) in ("nan", "None", "<NA>", "NaT"):
            raise InputError(
                f"{source} has an arm named {label}, which is a missing value. Leave out the rows "
                "that lack a name."
            )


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


def order_by_number(labels: Sequence[Hashable]) -> list[int] | None:
    """The positions of labels 0 .. K-1 or 1 .. K by number, if they are in another order."""
    if isinstance(labels, range) or not labels or not str(labels[0]).isdecimal():
        return None
    position = {str(label): at for at, label in enumerate(labels)}
    first = int("0" not in position)
    order = [position.get(str(first + arm), -1) for arm in range(len(labels))]
    return None if -1 in order or order == sorted(order) else order


def match_labels(arms: Sequence[Hashable], columns: Sequence[Hashable]) -> list[int] | None:
    """For each arm of a graph, the table column of the same name or number.

    Returns None if one side only counts its arms, so that they can only go by position.
    """
    arm_names = spellings(arms)
    column_names = spellings(columns)
    sides = arm_names, column_names
    numbers = [_numbers(side) for side in sides]
    candidates: list[list[Sequence[Hashable]]] = [
        [list(map(key, side)) for side in sides] for key in (str, str.casefold, name_key)
    ]
    bare = [all(map(str.isdecimal, side)) for side in sides]
    if all(numbers) and any(bare):  # 101 is X101, and 001 is 1; a count may start at 0 or at 1.
        firsts = [min(side) for side in numbers]
        candidates.append(list(numbers))
        if set(firsts) == {0, 1} and max(numbers[0]) - firsts[0] == len(arms) - 1:
            shifted = zip(numbers, firsts, strict=True)
            candidates.append([[number - first for number in side] for side, first in shifted])
    for wanted, found in candidates:
        column_of = {name: column for column, name in enumerate(found)}
        if len(column_of) == len(found) == len(wanted) and column_of.keys() == set(wanted):
            return [column_of[name] for name in wanted]
    missing = sorted(set(arm_names) - set(column_names))
    extra = sorted(set(column_names) - set(arm_names))
    counted = any(counts(side) for side in sides)
    if arms == range(len(arms)) or (counted and len(missing) == len(arms)):
        return None
    raise InputError(
        f"The graph's {len(arms)} arms and the loss table's {len(columns)} have different names. "
        f"Only in the graph: {_some(missing)}. Only in the table: {_some(extra)}. Use the same "
        "names in both, or set match=position to pair them in order."
    )


def in_order_of(arms: Sequence[Hashable] | None, values: Any) -> Any:
    """A Series in the order of the arms that it names. Other values are returned as they are."""
    names = pandas_labels(values) if getattr(values, "ndim", 0) == 1 else None
    order = match_labels(arms, names) if arms and names else None
    return values if order is None else values.iloc[order]


def _numbers(names: list[str]) -> list[int]:
    """The numbers of names such as arm3, arm1, arm2, which differ in nothing else."""
    matches = [re.fullmatch(r"(\D*)(\d{1,18})", name) for name in names]
    stems = {match and match[1].casefold() for match in matches}
    return [int(match[2]) for match in matches if match] if len(stems) == 1 else []


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more if names else "none"
