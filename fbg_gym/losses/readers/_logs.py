"""Tables whose columns are no arms: a log with one value a row, and a table with a row per arm."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import groupby

import numpy as np

from fbg_gym.errors import AmbiguousInput
from fbg_gym.io.cells import DATE, TIME_NAME, counts, is_word
from fbg_gym.io.sheet import Sheet

_ARM_NAME = re.compile(
    r"(item|arm|action|movie|product|article|ad|variant|ticker|symbol|choice|group|treatment)(id)?"
)
_ROW_PER_ARM = ("arm", "action", "ticker", "symbol")
_VALUE_NAME = re.compile(
    r"(rating|score|reward|loss|response|click|play|star|count|outcome|payoff|converted)s?"
)
Keys = dict[int, list[str]]
"""The cells of each column of names or whole numbers that repeat, as a log's users and items do."""


def refuse_other_shapes(sheet: Sheet, arms: list[int], labels: list[int]) -> None:
    """Ask about a table that does not seem to have a column for each of ``arms``."""
    named = [at for at in sorted({*labels, *arms}) if _ARM_NAME.fullmatch(sheet.keys[at])]
    narrow = len(arms) < 5
    keys = _keys(sheet, {*labels, *named, *(arms[:-1] if narrow else ())})
    has_values = any(_VALUE_NAME.fullmatch(sheet.keys[at]) for at in arms)
    arm_columns = [at for at in named if at in keys or has_values]
    if not arm_columns:
        _refuse_row_per_arm(sheet, arms, named)
        arm_columns = _unnamed_arm_columns(sheet, arms, labels, keys)
    if arm_columns:
        arm = arm_columns[-1]
        later = [at for at in arms if at > arm]
        valued = [at for at in arms if at != arm and _VALUE_NAME.fullmatch(sheet.keys[at])]
        value = (valued or later or arms[-1:])[0]
        raise AmbiguousInput(
            f"{sheet.name} looks like a log with one value a row. Name its columns, as in "
            f"arm={sheet.as_option([arm])},value={sheet.as_option([value])}. If it has a column "
            "per arm after all, list them in columns=.",
            ["arm", "value", "columns"],
        )
    if len(arms) == 1 and getattr(sheet.index, "nlevels", 1) > 1:
        message = "The DataFrame looks like a log; reset its index, and set arm= and value=."
        raise AmbiguousInput(message, ["arm", "value"])


def _keys(sheet: Sheet, columns: Iterable[int]) -> Keys:
    keys = {}
    for at in sorted(columns):
        cells = sheet.texts(at, None)
        if TIME_NAME.fullmatch(sheet.keys[at]) or DATE.fullmatch(cells[0]):
            continue
        distinct = set(cells)
        if len(distinct) < len(cells) and all(cell.isdigit() or is_word(cell) for cell in distinct):
            keys[at] = cells
    return keys


def _refuse_row_per_arm(sheet: Sheet, arms: list[int], named: list[int]) -> None:
    names = [sheet.header[at] for at in arms] if sheet.header else []
    rounds_across = len(names) > len(sheet.rows) and (
        counts(names) or all(map(DATE.fullmatch, names))
    )
    first_cell = sheet.texts(0)[0]
    if named and sheet.keys[named[0]] in _ROW_PER_ARM:
        column = named[0]
    elif rounds_across and is_word(first_cell) and not re.search(r"\d", first_cell):
        column = 0
    else:
        return
    raise AmbiguousInput(
        f"{sheet.name} seems to have a row per arm; transpose it, so that each arm has a column. "
        f"If its rows are rounds after all, set index={sheet.as_option([column])}.",
        ["index"],
    )


def _unnamed_arm_columns(sheet: Sheet, arms: list[int], labels: list[int], keys: Keys) -> list[int]:
    """The columns that may name a log's arms, of which the last is the likeliest."""
    ids = [at for at in keys if at in labels]
    times = [at for at in labels if at not in keys]
    if ids and times:  # A row for each date and name.
        dates = sheet.texts(times[0], None)
        crossed = [at for at in ids if not _equal_pairs(zip(dates, keys[at], strict=True))]
        if crossed and 2 * len(set(dates)) <= len(dates):
            return crossed
    if ids and len(arms) <= min(len(ids), 2):  # Too few columns are left to be arms.
        return ids
    if keys and _VALUE_NAME.fullmatch(sheet.keys[arms[-1]]):
        return list(keys)
    if arms == [0, 1] and 0 in keys and _are_arms_and_values(sheet, keys[0]):
        return [0]
    # The first column counts even if it was dropped: the others are no arms for that.
    if len({0, *arms, *ids}) in (3, 4) and 1 in keys and (users := _keys(sheet, [0])):
        return [1] if _are_users_and_items(sheet, users[0], keys[1]) else []
    return []


def _are_arms_and_values(sheet: Sheet, firsts: list[str]) -> bool:
    """Whether a few whole numbers, as arms have, stand beside values in [0, 1]."""
    if len(firsts) < 5 * len(set(firsts)) or not all(map(str.isdigit, firsts)):
        return False
    top_arm, top_value = np.abs(sheet.numbers([0, 1], gap=0.0)).max(axis=0)
    return bool(top_value <= 1 < top_arm)


def _are_users_and_items(sheet: Sheet, users: list[str], items: list[str]) -> bool:
    """Whether the first two columns are those of ratings, where a user rates an item once."""
    n_rows = len(users)
    repeats = _equal_pairs(zip(users, items, strict=True))
    by_chance = _equal_pairs(users) * _equal_pairs(items) / (n_rows**2 / 2)
    if by_chance > 10 * max(repeats, 1):
        return True
    user_by_user = 2 < len(list(groupby(users))) == len(set(users)) <= n_rows / 2
    if sheet.header:
        return user_by_user and repeats <= n_rows / 20
    if user_by_user and len(set(items)) > 2:
        return True
    if not all(map(str.isdigit, users + items)) or repeats > n_rows / 20:
        return False
    *top_ids, top_value = sheet.numbers([0, 1, 2], gap=0.0).max(axis=0)
    return bool(0 < top_value <= 10 and min(top_ids) > 2 * top_value)  # Stars, beside ids.


def _equal_pairs(values: Iterable[Hashable]) -> int:
    """How many pairs of the values are equal."""
    return sum(count * (count - 1) // 2 for count in Counter(values).values())
