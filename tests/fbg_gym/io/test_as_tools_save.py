"""A graph or a table, as pandas, R, networkx or yfinance saves it, is itself or is refused."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from fbg_gym.errors import InputError
from fbg_gym.graphs import read_graph
from fbg_gym.losses import read_table

GRAPH = nx.gnm_random_graph(9, 17, seed=3, directed=True)
NAMED = nx.relabel_nodes(GRAPH, lambda node: f"{'ABCDEFGHI'[node]}a Lee")
MATRIX = nx.to_pandas_adjacency(NAMED)
ROWS = np.arange(40)
DAYS = pd.bdate_range("2023-12-01", periods=40, name="Date")
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(20, 900, (40, 3)), columns=list("ABC"))
PRICES = COUNTS + 0.25


def edges(graph):
    return {(u, v) for u, v in graph.to_networkx().edges if u != v}


def with_margins(frame):
    frame = frame.assign(All=frame.sum(axis=1))
    return pd.concat([frame, frame.sum().to_frame("All").T])


def download(by_ticker=False):
    kinds = {"Adj Close": PRICES, "Close": PRICES + 3, "High": PRICES + 9, "Volume": COUNTS * 99}
    frame = pd.concat(kinds, axis=1, names=["Price", "Ticker"]).set_axis(DAYS)
    return frame.swaplevel(axis=1) if by_ticker else frame


def renamed(frame, spell):
    return frame.set_axis(list(map(spell, frame)), axis=1)


def assert_is_the_table(source, frame, **options):
    table = read_table(source, **options)
    plain = read_table(frame.to_numpy(), **options)
    assert table.labels == ("A", "B", "C")
    np.testing.assert_allclose(table.losses, plain.losses)


@pytest.mark.parametrize(
    ("text", "graph"),
    [
        (pd.DataFrame(GRAPH.edges).to_csv(), GRAPH),
        (nx.to_pandas_edgelist(GRAPH).to_csv(sep=" ", index_label=False), GRAPH),
        (MATRIX.stack().rename_axis(["Var1", "Var2"]).reset_index(name="Freq").to_csv(), NAMED),
        (with_margins(MATRIX).to_csv(), NAMED),
        (MATRIX.rename(columns=lambda name: name.replace(" ", ".")).iloc[::-1].to_csv(), NAMED),
    ],
    ids=["pairs", "write.table", "as.table", "margins", "make.names"],
)
def test_saved_graph_is_the_graph(write, text, graph):
    assert edges(read_graph(write(text), directed=True)) == set(graph.edges)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_delimited_adjacency_list_keeps_names_whole(tmp_path, delimiter):
    nx.write_adjlist(NAMED, tmp_path / "g.adjlist", delimiter=delimiter)
    assert edges(read_graph(tmp_path / "g.adjlist", directed=True)) == set(NAMED.edges)


def test_a_stray_word_among_weights_leaves_zero_no_edge(write):
    path = write("Source,Target,Weight\nAda,Bo,#DIV/0!\nBo,Cy,0\nCy,Ada,2\n")
    assert edges(read_graph(path, directed=True)) == {("Ada", "Bo"), ("Cy", "Ada")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (nx.to_pandas_edgelist(GRAPH).to_csv(header=False), "source="),
        ("".join(f"{u}\tpp\t{v}\n" for u, v in GRAPH.edges), "source="),
        ("".join(f"{u} {v} {770 * i}\n" for i, (u, v) in enumerate(GRAPH.edges)), "weight=false"),
        (MATRIX.stack().reset_index().to_csv(index=False), "weight=0"),
        ("\n".join(map(str, NAMED.edges)), "not read from this format"),
        ("from,1,2,3,5\n1,0,1,0,0\n2,0,0,1,0\n3,0,0,0,1\n4,1,0,0,0\n", "'4' has no column"),
    ],
    ids=["index", "triples", "times", "stacked", "tuples", "crosstab"],
)
def test_unclear_graph_is_asked_about(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(write(text), directed=True)


@pytest.mark.parametrize(
    "extra",
    [
        {"level_0": ROWS // 20, "level_1": ROWS % 20},
        {"weekday": DAYS.day_of_week},
        {"x": ROWS * 1.0},
        {"All": COUNTS.sum(axis=1)},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_known_extra_column_is_no_arm(write, extra):
    text = pd.concat([pd.DataFrame(extra), COUNTS], axis=1).to_csv(index=False)
    assert_is_the_table(write(text), COUNTS, rescale=True)


@pytest.mark.parametrize("column", [ROWS * 2 + 11, ROWS % 5 + 1, ROWS // 10 + 1, 99 - ROWS])
@pytest.mark.parametrize("scale", ["rescale", "prices"])
def test_patterned_column_of_any_name_is_asked_about(column, scale):
    frame = COUNTS.assign(Lauf=column)
    with pytest.raises(InputError, match="drop=Lauf"):
        read_table(frame, **{scale: True})
    assert_is_the_table(frame.drop(columns="Lauf"), COUNTS, **{scale: True})
    assert read_table(frame, low=0, high=900).n_arms == 4


def test_arms_that_are_in_order_for_a_reason_stay():
    assert read_table(COUNTS.assign(rare=(ROWS == 39) * 500), rescale=True).n_arms == 4
    assert read_table(PRICES.assign(bond=100 * 1.001**ROWS), prices=True).n_arms == 4
    assert read_table(np.column_stack([ROWS * 2, 90 - ROWS, ROWS % 7]), rescale=True).n_arms == 3


def test_pandas_numbers_above_whole_numbers_are_no_round(write):
    path = write(pd.DataFrame(COUNTS.to_numpy()).to_csv(index=False))
    assert read_table(path, rescale=True).horizon == 40


def test_shuffled_log_with_any_names_is_refused():
    log = pd.DataFrame(COUNTS.to_numpy()).stack().rename_axis(["reader", "book"])
    with pytest.raises(InputError, match="arm=book,value=grade"):
        read_table(log.reset_index(name="grade").sample(frac=1, random_state=0), rescale=True)


def test_table_on_its_side_is_refused(write):
    with pytest.raises(InputError, match="transpose"):
        read_table(write(PRICES.set_axis(DAYS).T.to_csv()), prices=True)


@pytest.mark.parametrize("by_ticker", [False, True])
def test_every_way_to_save_a_download_gives_the_adjusted_closes(write, tmp_path, by_ticker):
    frame = download(by_ticker)
    frame.to_excel(tmp_path / "quotes.xlsx")
    flat = [renamed(frame, spell) for spell in ("_".join, ".".join, str)]
    for source in (frame, *flat, tmp_path / "quotes.xlsx"):
        assert_is_the_table(source, PRICES, prices=True)
    assert_is_the_table(write(frame.reset_index().to_csv(index=False)), PRICES, prices=True)
    with pytest.raises(InputError, match="log"):
        read_table(download().stack(), prices=True)


def test_funds_named_like_quotes_stay_arms():
    names = ("High Yield", "Close Brothers", "Low_Vol")
    assert read_table(PRICES.set_axis(names, axis=1), prices=True).labels == names


@pytest.mark.parametrize(
    "dates",
    [
        DAYS.strftime("X%Y.%m.%d"),
        DAYS.strftime("%Y%m%d %H:%M"),
        pd.period_range("2020-01", periods=40, freq="W"),
        pd.period_range("2020-01", periods=40, freq="M").strftime("%Y %b"),
        pd.period_range("2020-01", periods=40, freq="M").strftime("%Y%m"),
        [f"Spring {1980 + row}" for row in ROWS],
    ],
    ids=lambda dates: str(dates[0]),
)
def test_newest_first_prices_are_turned_round(write, dates):
    frame = PRICES.set_axis(dates).rename_axis("when")[::-1]
    assert_is_the_table(write(frame.to_csv()), PRICES, prices=True)
    assert_is_the_table(frame.assign(market="US").iloc[:, [3, 0, 1, 2]], PRICES, prices=True)
