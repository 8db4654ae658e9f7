"""Which rows of a table are its rounds, in what order, and which columns are its arms."""

import numpy as np

from fbg_gym.errors import AmbiguousInput, InputError
from fbg_gym.io.sheet import Column, Columns, Sheet
from fbg_gym.io.totals import without_unlabelled_total
from fbg_gym.losses.readers import _doubts
from fbg_gym.losses.readers._dates import date_order
from fbg_gym.losses.readers._labels import Span, label_columns
from fbg_gym.losses.readers._logs import refuse_other_shapes
from fbg_gym.losses.readers._quotes import closing_prices


class Layout:
    """The rounds and arms of a table with a column per arm.

    Attributes:
        sheet: The rows that are rounds.
        arms: The columns that are arms.
        values: Their numbers, rounds x arms.
    """

    def __init__(
        self,
        sheet: Sheet,
        columns: Columns | None,
        drop: Columns | None,
        index: Column | bool | None,
        arm_range: Span | None,
        prices: bool,
    ) -> None:
        self._dropped = sheet.find_all("drop", drop)
        unclear: list[int] = []
        unpriced: list[int] = []
        if index is None:
            self._labels, unclear = label_columns(sheet, arm_range)
        elif isinstance(index, bool):
            self._labels = [0] if index else []
        else:
            self._labels = [sheet.find("index", index)]
        if columns is None:
            others = {*self._dropped, *self._labels}
            arms = [at for at in range(sheet.width) if at not in others]
        else:
            arms = [at for at in sheet.find_all("columns", columns) if at not in self._dropped]
            self._labels = sorted(set(self._labels).difference(arms))
        if not arms:
            raise InputError(f"{sheet.name} has no column of numbers left to be an arm.")
        _refuse_unnamed(sheet, arms)  # A cell too many explains the gaps in other rows.
        if columns is None and prices:
            arms, unpriced = closing_prices(sheet, arms)
        if columns is None and index is None:
            found = [at for at in self._labels if at not in self._dropped]
            refuse_other_shapes(sheet, arms, found)
            sheet.notes += [
                f"Read column {sheet.called(at)!r} as labels of the rounds; if it is an arm, set "
                "index=false."
                for at in found
            ]
        self._doubts = [
            _doubts.Doubt(at, "may label the rounds", likely_arm=at > len(self._labels))
            for at in unclear
        ]
        self._doubts += [_doubts.Doubt(at, "may hold no prices", True) for at in unpriced]
        self.sheet = sheet.complete(arms) if sheet.missing == "drop" else sheet
        self.arms = arms
        self.values = self.sheet.numbers(arms)

    def leave_out_total_row(self) -> None:
        self.sheet = without_unlabelled_total(self.sheet, self.values)
        self.values = self.values[: len(self.sheet.rows)]

    def leave_out_total_columns(self) -> None:
        """Leave out the columns that are named like a summary, and are the sum of the others."""
        for at, statistic in _doubts.summaries(self.sheet, self.arms, self.values).items():
            if statistic == "sum":
                self.sheet.notes.append(
                    f"Left out the total {self.sheet.called(at)!r}; if it is an arm, list it in "
                    "columns=."
                )
                self.values = np.delete(self.values, self.arms.index(at), axis=1)
                self.arms.remove(at)

    def ask_about_columns(self, scaled_by_data: bool, prices: bool) -> None:
        """Refuse the table if one of the arms may be something else."""
        doubts = [doubt for doubt in self._doubts if doubt.column in self.arms]
        doubts += _doubts.summary_doubts(self.sheet, self.arms, self.values)
        if scaled_by_data:
            doubts += _doubts.pattern_doubts(self.arms, self.values, prices)
        if scaled_by_data and not prices:
            doubts += _doubts.scale_doubts(self.arms, self.values)
        if doubts:
            keep = f"set columns={self.sheet.as_option(self.arms)}"
            raise _doubts.question(self.sheet, doubts, self._dropped, "arm", keep)

    def order_by_date(self, dayfirst: bool | None, asked: bool) -> None:
        """Put the rows oldest first if that was ``asked`` for. If not, they must be so already."""
        rows = date_order(self.sheet, self._labels, dayfirst, strict=asked)
        if rows is None or (np.diff(rows) > 0).all():
            return
        if not asked:
            how = "run backwards" if (np.diff(rows) < 0).all() else "are out of order"
            raise AmbiguousInput(
                f"{self.sheet.name}: its dates or times {how}. Set order=date to play the oldest "
                "row first, or order=replay to play the rows as they stand.",
                ["order"],
            )
        self.sheet.notes.append("Ordered the rows by date.")
        self.sheet = self.sheet.take(rows)
        self.values = self.values[rows]


def _refuse_unnamed(sheet: Sheet, arms: list[int]) -> None:
    unnamed = [at for at in arms if sheet.header and not sheet.header[at]]
    if unnamed:
        row = sheet.rows[(sheet.cells[:, unnamed[0]] != "").argmax()]
        raise InputError(
            f"{sheet.name}: column {unnamed[0] + 1} has no name, so row {row} has a cell too many. "
            "Name it or leave it out with drop=; for decimal commas, set decimal=comma; for a "
            "header further down, set skip=."
        )
