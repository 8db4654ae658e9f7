"""Nothing is dropped, renamed or reordered on a guess, and a refusal's first advice is right."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from fbg_gym.errors import AmbiguousInput, InputError
from fbg_gym.graphs import FeedbackGraph, read_graph
from fbg_gym.graphs.readers import read_weights
from fbg_gym.losses import Table, read_table
from fbg_gym.losses.table import Log
from fbg_gym.strings import parse

RNG = np.random.default_rng(0)
LOSSES = pd.DataFrame(RNG.random((30, 3)).round(3), columns=list("abc"))
COUNTS = pd.DataFrame(RNG.integers(20, 900, (30, 3)), columns=list("abc"))
PRICES = (50 * np.exp(LOSSES.sub(0.5).cumsum() / 20)).round(2)
DAYS = pd.date_range("2024-01-01", periods=30, name="date")


def following_advice(read, source, **options):
    """What is read after taking the first advice of each refusal. There must be one."""
    with pytest.raises(InputError):
        read(source, **options)
    for _ in range(3):
        try:
            return read(source, **options)
        except InputError as error:
            advice = re.search(r"\w+=\S+?(?=[.,;]?(\s|$))", str(error))[0]
            options |= parse(f":{advice}").options
    pytest.fail(f"The advice leads nowhere: {options}")


def assert_same(table, frame, **options):
    assert table.labels == tuple(frame)
    expected = read_table(frame.to_numpy(), columns=f"1..{frame.shape[1]}", index=False, **options)
    np.testing.assert_array_equal(table.losses, expected.losses)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (LOSSES.assign(ensemble=LOSSES.mean(axis=1)), {}),
        (PRICES.assign(Total=PRICES.a[::-1].to_numpy()), {"prices": True}),
        (LOSSES.set_axis(["fig", "date", "plum"], axis=1), {}),
        (PRICES.rename(columns={"b": "Volume Corp"}), {"prices": True}),
        (COUNTS.rename(columns={"b": "run"}), {"rescale": True}),
        (COUNTS.set_axis(["yes", "no", "maybe"], axis=1), {"rescale": True}),
        (COUNTS.set_axis(["IA", "ID", "IL"], axis=1), {"rescale": True}),
        (COUNTS.set_axis(["naive", "week", "month"], axis=1), {"rescale": True}),
    ],
    ids=["ensemble", "stock", "date", "volume", "run", "no", "Idaho", "windows"],
)
def test_an_arm_that_looks_like_something_else_is_asked_about_and_kept(write, frame, options):
    for source in (frame, write(frame.to_csv(index=False))):
        assert_same(following_advice(read_table, source, **options), frame, **options)


@pytest.mark.parametrize(
    ("frame", "extra", "options"),
    [
        (LOSSES, {"avg_loss": LOSSES.mean(axis=1), "std": LOSSES.std(axis=1), "best_arm": 1}, {}),
        (COUNTS, {"Summe": COUNTS.sum(axis=1)}, {"rescale": True}),
        (COUNTS, {"winner": COUNTS.to_numpy().argmin(axis=1)}, {"rescale": True}),
        (LOSSES, {"Kunde": COUNTS.a}, {}),
        (PRICES, {"when": (1991.5 + np.arange(30) / 260).round(3)}, {"prices": True}),
        (PRICES, {"when": 0.5 + np.arange(30) / 12}, {"prices": True}),
        (PRICES, {"when": 2001 + LOSSES.a.cumsum()}, {"prices": True}),
    ],
    ids=["statistics", "sum", "winner", "ids", "years", "months", "uneven years"],
)
def test_a_column_that_only_its_values_betray_is_asked_about_and_dropped(frame, extra, options):
    assert_same(following_advice(read_table, frame.assign(**extra), **options), frame, **options)


@pytest.mark.parametrize(
    "rows", [slice(None, None, -1), RNG.permutation(30)], ids=["back", "mixed"]
)
@pytest.mark.parametrize("form", ["%F", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"])
def test_dates_out_of_order_are_asked_about(write, rows, form):
    frame = LOSSES.set_axis(DAYS).iloc[rows]
    for source in (frame, write(frame.to_csv(date_format=form))):
        assert_same(following_advice(read_table, source), LOSSES)
        assert_same(read_table(source, order="replay"), frame)
        assert_same(read_table(source, order="iid"), frame)


def test_a_last_row_goes_unasked_only_if_its_label_and_its_values_agree(write):
    summed = pd.concat([COUNTS, COUNTS.sum().to_frame(30).T])
    assert_same(read_table(summed.rename(index={30: "Total"}), rescale=True), COUNTS, rescale=True)
    assert_same(following_advice(read_table, summed, rescale=True), COUNTS, rescale=True)
    for people in (LOSSES.rename(index={29: "Sum"}), summed.rename(index={29: "Max", 30: "Total"})):
        with pytest.raises(AmbiguousInput, match="footer=0"):
            read_table(people, rescale=True)
        assert read_table(people, low=0, high=1e5, footer=0).horizon == len(people)


@pytest.mark.parametrize("rows", [[[1, 1], [1, 0], [0, 0]], [[0.5, 0.25], [0.75, 0.5]], [[0.5]]])
def test_pandas_column_numbers_that_could_be_a_round_are_asked_about(write, rows):
    path = write(pd.DataFrame(rows).to_csv(index=False))
    assert following_advice(read_table, path).losses.tolist() == rows
    assert read_table(path, header=False).horizon == len(rows) + 1


@pytest.mark.parametrize("header", [False, ["wer", "was", "wie"]])
@pytest.mark.parametrize("drop", [None, 1])
def test_a_log_with_a_repeated_pair_is_never_two_arms(write, header, drop):
    rows = [(user, item) for user in range(1, 30) for item in sorted(RNG.permutation(12)[:6] + 1)]
    log = pd.DataFrame([*rows[:9], *rows[8:]]).assign(stars=lambda f: RNG.integers(1, 6, len(f)))
    path = write(log.to_csv(header=header, index=False))
    with pytest.raises(AmbiguousInput, match=r"^[^=]*arm=(2|was),value=(3|wie)"):
        read_table(path, rescale=True, drop=drop)


@pytest.mark.parametrize(
    ("title", "code"),
    [
        ("Missing data are indicated by -99.99 or -999.\n\n", -99.99),
        ("# -1 = missing\n", -1),
        ("# Missing values: 7\n", 7),
        ("A value of -2 means no data.\n\n", -2),
    ],
)
def test_a_declared_code_is_a_missing_value(write, title, code):
    frame = LOSSES.copy()
    frame.loc[3, "b"] = code
    path = write(title + frame.to_csv(index=False))
    for options in ({"rescale": True}, {"low": -100, "high": 100}):
        assert_same(following_advice(read_table, path, **options), LOSSES.drop(3), **options)


@pytest.mark.parametrize("code", [-99.99, -999, 99])
def test_nines_far_from_all_other_values_do_not_set_the_scale(code):
    frame = LOSSES.copy()
    frame.loc[3:5, "b"] = code
    with pytest.raises(AmbiguousInput, match=f"row 4, column 'b' holds {code}"):
        read_table(frame, rescale=True)
    assert read_table(frame, low=-999, high=99).horizon == 30


@pytest.mark.parametrize("gap", ["NA", "NULL", "nan", "#N/A", "?", ""])
def test_a_missing_name_is_no_arm(write, gap):
    edges = write(f"from,to\na,b\nc,{gap}\nd,{gap}\nb,c\n", "edges.csv")
    assert following_advice(read_graph, edges, directed=True).labels == ("a", "b", "c")
    log = write(f"item,loss\ntea,0.5\n{gap},0.1\nnone,0.2\n", "log.csv")
    assert following_advice(read_table, log, arm="item", value="loss").labels == ("tea", "none")
    if gap:
        assert gap in read_graph(edges, True, missing="keep").labels
        assert gap in read_table(log, arm="item", value="loss", missing="keep").labels


def test_an_adjacency_list_padded_with_na(write):
    path = write("a,b,c\nb,c,NA\nc,NA,NA\n", "g.adjlist")
    assert following_advice(read_graph, path, directed=True).labels == ("a", "b", "c")


def test_a_log_of_two_columns_with_any_names():
    log = pd.DataFrame({"Maschine": np.arange(30) ** 2 % 7, "Gewinn": LOSSES.a})
    with pytest.raises(AmbiguousInput, match="arm=Maschine,value=Gewinn"):
        read_table(log, rescale=True)


def test_a_row_whose_label_starts_with_a_percent_sign_is_a_round(write):
    assert read_table(write("k\ta\tb\nx\t0\t1\n% y\t1\t0\n")).horizon == 2


@pytest.mark.parametrize("text", ['a,b\n"1,200",600\n', "a;b\n1.200;600\n"])
def test_the_likelier_decimal_mark_goes_by_the_separator(write, text):
    assert following_advice(read_table, write(text), low=0, high=1200).losses.tolist() == [[1, 0.5]]


def test_a_frame_knows_its_own_gaps():

    log = pd.DataFrame({"land": ["NA", "ZA", None], "to": "US", "loss": [0.1, 0.2, 0.3]})
    assert following_advice(read_table, log, arm="land", value="loss").labels == ("NA", "ZA")
    with pytest.raises(InputError, match="missing value"):
        Log(log["land"].tolist(), log["loss"])
    with pytest.raises(InputError, match="missing value"):
        FeedbackGraph.from_networkx(nx.Graph([("NA", "US"), (np.nan, "US")]))


@pytest.mark.parametrize("gap", ["NA", ""])
def test_a_missing_weight_is_no_sure_edge(write, gap):
    path = write(f"from,to,p\na,b,0.5\nb,c,{gap}\n")
    assert read_graph(path, True).n_edges == 2
    with pytest.raises(InputError, match="'b' to 'c' no number"):
        read_weights(path, True)


@pytest.mark.parametrize(
    ("comment", "directed"),
    [
        ("Undirected, no self-loops", False),
        ("undirected (no weights)", False),
        ("Directed, 0-indexed", True),
        ("Directed graph (each unordered pair of nodes is saved once): web.txt", True),
        ("This is an undirected graph.", False),
        ("directed = 0", False),
        ("Directed graph: no", False),
        ("Directed graph? No", False),
        ("directed (no)", False),
        ("Weighted undirected graph with 3 nodes", False),
        ("Directed edges were removed", None),
        ("Directed: no self-loops", None),
        ("Directed graph, made undirected", None),
        ("Directed acyclic version is in dag.txt", None),
        ("Non-directed", None),
    ],
)
def test_only_an_exact_form_states_the_direction(write, comment, directed):
    path = write(f"# {comment}\n0 1\n1 2\n")
    if directed is not None:
        assert read_graph(path).directed == directed
        return
    with pytest.raises(AmbiguousInput) as asked:
        read_graph(path)
    assert (asked.value.options, asked.value.path) == (("directed",), str(path))


def test_edges_do_not_overrule_prose(write):
    with pytest.raises(AmbiguousInput, match="directed=false"):
        read_graph(write("# Who met whom, undirected\n0 1\n1 0\n1 2\n"))


def test_a_first_edge_that_happens_to_count_the_others_is_asked_about(write):
    ring = write("".join(f"{u} {(u - 2) % 11 + 1}\n" for u in range(11, 0, -1)))
    with pytest.raises(AmbiguousInput, match="header=false"):
        read_graph(ring, False)
    assert read_graph(ring, False, header=False).n_edges == 11


def test_rows_that_are_series_are_aligned_by_name():
    table = Table([pd.Series({"x": 0.25, "y": 0.5}), pd.Series({"y": 1.0, "x": 0.0})])
    assert (table.labels, table.losses.tolist()) == (("x", "y"), [[0.25, 0.5], [0, 1]])
    with pytest.raises(InputError, match="'z'"):
        Table([pd.Series({"x": 0.25, "y": 0.5}), pd.Series({"x": 1.0, "z": 0.0})])
