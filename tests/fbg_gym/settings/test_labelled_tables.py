"""Labelled tables as contextual problems: which columns become features, and which are refused."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from fbg_gym import InputError
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.graphs import FeedbackGraph

N = 30
RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "length": RNG.integers(10, 90, N) / 8,
        "colour": RNG.choice(["red", "none", "blue"], N),
        "hour": RNG.integers(24, size=N),
        "kind": np.repeat(["rose", "iris", "lily"], N // 3),
    }
)
NAMES = ("length", "colour=blue", "colour=none", "colour=red", "hour", "constant")


def make(data=CLEAN, target="kind", **options):
    return gym.make("FeedbackGraph-Contextual-v0", data=data, target=target, **options).unwrapped


def shown(env, seed=0):
    """Each round's features, and its right class."""
    losses, horizon = env.game.run(seed).losses, env.game.horizon
    right = losses.rows(1, horizon).argmin(axis=1)
    return losses.features(1, horizon).tolist(), [env.game.labels[arm] for arm in right]


def test_rows_are_rounds_and_sorted_classes_are_arms():
    env = make(order="replay", scale=False)
    x, kinds = shown(env)
    assert (list(env.game.labels), env.feature_names) == (["iris", "lily", "rose"], NAMES)
    assert kinds == CLEAN["kind"].tolist()
    flags = pd.get_dummies(CLEAN["colour"])
    assert x == np.column_stack([CLEAN["length"], flags, CLEAN["hour"], np.ones(N)]).tolist()
    obs, _ = env.reset(seed=0)
    for row in x:
        assert obs["features"].tolist() == row and obs in env.observation_space
        obs, *_, info = env.step(0)
    assert (info["regret"], env.episode.ledger.kind) == (20, "mistakes")


def test_by_default_numbers_are_scaled_and_each_row_comes_once_in_a_new_order():
    first, second = (list(zip(*shown(make(), seed), strict=True)) for seed in (0, 1))
    assert first != second and sorted(first) == sorted(second)
    x = np.array(shown(make())[0])
    assert (x[:, :-1].min(axis=0) == 0).all() and (x.max(axis=0) == 1).all()
    drawn = zip(*shown(make(order="iid", horizon=500)), strict=True)
    assert {str(row) for row in drawn} == set(map(str, first))


@pytest.mark.parametrize(
    ("name", "values", "holds"),
    [
        ("Id", np.arange(N) + 1, "ids"),
        ("customerID", RNG.integers(1000, 1005, N), "ids"),
        ("Sample code number", np.arange(N) * 17 + 1000, "ids"),
        ("Unnamed: 0", RNG.permutation(N) * 3, "ids"),
        ("Postal code", [10115, 20095, 80331] * 10, "ids"),
        ("user_id", [np.nan, *range(100, 99 + N)], "ids"),
        ("created_at", RNG.permutation(N) * 977 + 1_600_000_000, "times"),
        ("picked", pd.date_range("2020-01-01", periods=N), "dates"),
        (
            "picked",
            pd.date_range("2020-01-01", periods=N, tz="UTC").map(pd.Timestamp.isoformat),
            "dates",
        ),
        ("picked", ["3/1/2021", "4/1/2021"] * 15, "dates"),
        ("order_date", [20200101, 20200102] * 15, "dates"),
        ("ts", np.arange(N) * 977 + 1_600_000_000, "times"),
        ("remark", [f"seen by the gate, {i} times" for i in range(N)], "free text"),
    ],
)
@pytest.mark.parametrize("saved", [False, True])
def test_ids_dates_and_text_are_left_out_with_a_note(name, values, holds, saved, tmp_path):
    data = CLEAN.assign(**{name: values})
    if saved:
        data.to_csv(data := tmp_path / "flowers.csv", index=False)
    env = make(data)
    assert env.feature_names == NAMES and shown(env) == shown(make())
    assert f"Left out the column {name!r}, which holds {holds}." in env.game.notes


def test_files_as_people_save_them(tmp_path):
    CLEAN.to_csv(tmp_path / "indexed.csv")
    CLEAN.to_csv(tmp_path / "german.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False)
    CLEAN.to_csv(tmp_path / "bare.data", header=False, index=False)
    CLEAN.to_excel(tmp_path / "book.xlsx", sheet_name="b", index=False)
    for name in ("indexed.csv", "german.csv", "book.xlsx:sheet=b"):
        assert shown(make(f"{tmp_path}/{name}")) == shown(make()), name
    assert shown(make(tmp_path / "bare.data", 4)) == shown(make())


def test_other_ways_to_give_the_classes():
    expected = shown(make())
    assert shown(make(CLEAN.drop(columns="kind"), CLEAN["kind"].to_numpy())) == expected
    for classes in (CLEAN["kind"], CLEAN["kind"].tolist()):  # Their column is no feature.
        assert shown(make(CLEAN, classes)) == expected
    assert "'code' alone tells" in make(CLEAN.assign(code=np.arange(N) // 10)).game.notes[-1]
    assert shown(make(CLEAN.set_axis(range(4), axis=1), 3)) == expected
    assert list(make(target=np.tile([10, 9, -1], 10), drop="kind").game.labels) == [-1, 9, 10]
    assert list(make(target=["1.1", "1.10"] * 15).game.labels) == ["1.1", "1.10"]


def test_columns_can_be_chosen():
    data = CLEAN.assign(id=np.arange(N), doors=["2", "4", "5more"] * 10)
    assert make(data, features=["id", "length"]).feature_names == ("id", "length", "constant")
    assert make(CLEAN.assign(age=["20-39", "40+"] * 15)).feature_names[-2] == "age=40+"
    names = make(data, drop="length..hour", categorical="doors").feature_names
    assert names == ("doors=2", "doors=4", "doors=5more", "constant")


def test_a_graph_is_matched_to_the_classes_by_name():
    graph = FeedbackGraph([[1, 1, 0], [0, 1, 0], [0, 0, 1]], labels=["rose", "iris", "lily"])
    assert shown(make(graph=graph)) == shown(make())


def spoilt(column, value):
    data = CLEAN.astype(object)
    data.loc[4, column] = value
    return {"data": data.infer_objects()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "knid"}, r"'knid'.*Did you mean 'kind'"),
        ({"target": None}, "target="),
        ({"target": "length"}, "'length' has .* no classes"),
        ({"target": ["a"] * N}, "one class"),
        ({"target": ["a", "b"]}, "each of the 30 rows"),
        ({"target": CLEAN["kind"][::-1]}, "different indexes"),
        ({"features": ["width"]}, "features: 'width'"),
        ({"features": ["kind"]}, "gives the class away"),
        ({"data": CLEAN[["kind"]]}, "no features"),
        ({"data": CLEAN.assign(d="2020-01-01"), "features": "d"}, "'d' holds dates"),
        ({"data": None}, "data="),
        ({"horizon": N + 1}, "30 rows.*order='iid'"),
        ({"n_arms": 4}, "numbers of arms disagree"),
        (spoilt("length", np.nan), "row 5, column 'length'"),
        (spoilt("length", "?"), "row 5, column 'length'"),
        (spoilt("length", 1e200), "row 5, column 'length'"),
        (spoilt("colour", None), "row 5, column 'colour' has no value"),
        (spoilt("kind", np.nan), "row 5, column 'kind' has no value"),
        (spoilt("kind", "Rose"), "row 5, column 'kind'.*Spell it one way"),
    ],
)
def test_bad_tables_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


def test_the_leak_check_knows_the_table_in_any_order_and_under_any_graph():
    known = data_of(make().game)
    assert known and known == data_of(make(CLEAN[::-1], graph="bandit", order="iid").game)
    assert not known & data_of(make(CLEAN[1:]).game)


def test_the_columns_of_an_array_count_as_in_numpy():
    array = np.column_stack([np.arange(N) % 2, np.arange(N) % 3, np.arange(N) % 5])
    for target, n_classes in [(0, 2), (1, 3), (2, 5), (-1, 5), (array[:, 1], 3)]:
        env = make(array, target)
        assert env.game.n_arms == n_classes and len(env.feature_names) == 3


def test_rows_with_gaps_are_left_out_on_request(tmp_path):
    data = CLEAN.assign(unused=np.nan)
    for row, column in enumerate(["length", "colour", "kind"]):
        data.loc[row, column] = None
    data.to_csv(path := tmp_path / "gaps.csv", index=False, na_rep="?")
    expected = shown(make(CLEAN[3:]))
    assert shown(make(f"{path}:missing=drop", drop="unused")) == expected
    assert shown(make(data, missing="drop", drop="unused")) == expected
    apart = make(data.drop(columns=["kind", "unused"]), data["kind"], missing="drop")
    assert shown(apart) == expected
    with pytest.raises(InputError, match=r"'unused'.*leave it out"):
        make(path, missing="drop")


def test_a_table_of_words_keeps_its_first_row_if_that_is_data(tmp_path):
    words = CLEAN[["colour", "kind"]]
    for header in (False, True):
        words.to_csv(tmp_path / "words.data", header=header, index=False)
        assert shown(make(tmp_path / "words.data", 2)) == shown(make(words))


def test_a_class_named_like_a_summary_is_a_class():
    data = CLEAN.assign(kind=["good", "average"] * 15)
    assert make(data).game.horizon == N


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (RNG.permutation(N) + 20, "may number the rows.*drop=extra"),
        ([-999, *RNG.random(N - 1)], "holds -999"),
    ],
)
def test_a_column_that_only_its_values_betray_is_asked_about(values, message):
    data = CLEAN.assign(extra=values)
    with pytest.raises(InputError, match=message):
        make(data)
    assert make(data, features="extra").feature_names == ("extra", "constant")
