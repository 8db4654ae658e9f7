"""The general contextual env: a linear model, or a labelled table."""

from typing import Any

from fbg_gym.assemble import Parts
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.io.sheet import Columns, Missing
from fbg_gym.records import Reveal
from fbg_gym.settings.contextual.base import ContextualEnv
from fbg_gym.settings.contextual.classification import Classification, Order
from fbg_gym.settings.contextual.linear import Linear
from fbg_gym.settings.contextual.rounds import ContextualProcess


class Contextual(ContextualEnv):
    """Contextual bandits with a feedback graph, from a linear model or from your labelled table.

    The coming round's features are under the key ``features``. By default there are 10 arms in two
    cliques, and 1,000 rounds. The features x are uniform on the unit sphere, and the loss of arm v
    is Bernoulli with mean 1/2 + w(v).x, where each episode draws every w(v) from the sphere of
    radius 1/2. Regret is against the policy that plays the least mean for each x.

    With ``data=``, each round shows a row of the table, and the arms are the classes in sorted
    order; a graph that names the classes sets their order instead. A wrong class loses 1. The
    best policy is unknown, so the score is the number of mistakes. Numbers are scaled to [0, 1], a
    column of categories gives a 0/1 feature for each, and the last feature is a constant 1. A
    DataFrame's or a file's declared types are obeyed. Ids, dates and free text are left out, with a
    note. ``feature_names`` lists the result.

    Args:
        n_features: The linear model's dimension; 5 by default.
        data: A DataFrame, an array, or the path of a CSV, xlsx, Parquet, ARFF or npy file, with
            options as in ``"table.xlsx:sheet=2"``.
        target: The column that holds the classes, or an array of them.
        features: The columns to use, even if they look like ids. By default, all that are fit.
        drop: Columns to leave out.
        categorical: Columns of numbers that only stand for categories.
        scale: False keeps the numbers as they are.
        order: ``"shuffle"``, the default, plays each row once, in a new order each episode.
            ``"replay"`` keeps the table's order. ``"iid"`` draws a row each round, for any horizon.
        missing: ``"drop"`` leaves out the rows that lack the class or a feature, which are
            otherwise refused. ``"keep"`` takes words in a file, such as NA, for categories.
    """

    default_graph = "cliques"

    def __init__(
        self,
        *,
        n_features: int | None = None,
        data: Any = None,
        target: Any = None,
        features: Columns | None = None,
        drop: Columns | None = None,
        categorical: Columns | None = None,
        scale: bool | None = None,
        order: Order | None = None,
        missing: Missing | None = None,
        **options: Any,
    ) -> None:
        if options.pop("losses", None) is not None:
            raise InputError("The Contextual problem has its own losses; give data= and target=.")
        named = {"target": target, "features": features, "drop": drop, "categorical": categorical}
        named |= {"scale": scale, "order": order, "missing": missing}
        given = {key: value for key, value in named.items() if value is not None}
        losses: ContextualProcess
        if data is None:
            if given:
                raise InputError(
                    f"{next(iter(given))}= describes a table; give that table as data=."
                )
            losses = Linear(5 if n_features is None else n_features)
        elif n_features is not None:
            raise InputError("A table has its own features; leave n_features out.")
        else:
            losses = Classification(data, **given)
            self.default_horizon = losses.n_rows  # type: ignore[misc]
        super().__init__(losses=losses, **options)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        if isinstance(parts.losses, Classification):
            parts.losses.check_horizon(parts.horizon)
        return super()._make_game(parts, reveal, instance_seed)
