"""Loss tables as people save them."""

import datetime
import gzip

import gymnasium as gym
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from fbg_gym.assemble import assemble
from fbg_gym.errors import InputError
from fbg_gym.losses.readers import read_table

VALUES = [[0.5, 0.25], [1.0, 0.0], [0.125, 0.75]]
BODY = "0.5,0.25\n1,0\n0.125,0.75\n"
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])
DATED = FRAME.set_index(pd.date_range("2024-01-30", periods=3, name="when"))
AB = ("a", "b")

SAME = {
    "clean": ("a,b\n" + BODY, AB),
    "no header": (BODY, None),
    "bom and crlf": ("\ufeff" + ("a,b\n" + BODY).replace("\n", "\r\n"), AB),
    "bare cr": (("a,b\n" + BODY).replace("\n", "\r"), AB),
    "tabs": (FRAME.to_csv(sep="\t"), AB),
    "aligned": (FRAME.to_string(), AB),
    "semicolons": (DATED.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"), AB),
    "semicolons, no header": (FRAME.to_csv(sep=";", decimal=",", header=False, index=False), None),
    "quoted decimal commas": (FRAME.to_csv(decimal=",", index=False), AB),
    "title": ("Losses, by day\n\nday,a,b\n1,.5,.25\n2,1,0\n3,.125,.75\n", AB),
    "padded title": ("Losses,\n,\na,b\n" + BODY + ",\n,\n", AB),
    "blank rows": ("\na,b,\n0.5,0.25,\n\n  \n1,0,\n0.125,0.75,\n", AB),
    "accents and commas": ('"Zoe\u0308, K", b \n' + BODY, ("Zoë, K", "b")),
    "percent": ("a,b\n50%,25%\n100%,0%\n12.5%,75 %\n", AB),
    "dates": (DATED.to_csv(), AB),
    "dates, no header": (DATED.to_csv(header=False), None),
    "dates last": (DATED.reset_index().iloc[:, [1, 2, 0]].to_csv(index=False), AB),
    "index and dates": (DATED.reset_index().to_csv(), AB),
    "numbers as names": (DATED.set_axis([7, 3], axis=1).to_csv(), ("7", "3")),
    "pandas default": (pd.DataFrame(VALUES).to_csv(), ("0", "1")),
    "savetxt header": ("# a,b\n" + BODY, AB),
    "a total row": ("day,a,b\nMon,.5,.25\nTue,1,0\nWed,.125,.75\nTotal,1.6,1\n", AB),
    "a total column": (FRAME.assign(Total=[0.75, 1, 0.875]).to_csv(), AB),
    "double colons": (("a,b\n" + BODY).replace(",", "::"), AB),
    "percent signs in names": ("% a,% b\n" + BODY, ("% a", "% b")),
    "a percent sign in one name": ("% a\tb\n" + BODY.replace(",", "\t"), ("% a", "b")),
    "hashes in names": ("# of a,# of b\n" + BODY, ("# of a", "# of b")),
    "a forecaster named mean": ("a,mean\n" + BODY, ("a", "mean")),
    "an id and a time behind": ("a,b,user_id,time\n.5,.25,9,.1\n1,0,4,.2\n.125,.75,9,.4\n", AB),
    "summary rows": (DATED.to_csv() + "Avg,.54,.33\nStd,.4,.4\nMax,1,.75\n", AB),
    "a total in another language": (DATED.to_csv() + "Gesamt,1.625,1\n", AB),
    "means without a label": (DATED.to_csv() + ",.54,.33\n", AB),
    "a total labelled behind": ("a,b,day\n.5,.25,x\n1,0,y\n.125,.75,z\n1.6,1,Total\n", AB),
    "dates as numbers, no header": (DATED.to_csv(header=False, date_format="%Y%m%d"), None),
    "an arm named second": ("first,second\n" + BODY, ("first", "second")),
    "joined files": ("a,b\n0.5,0.25\na,b\n1,0\n0.125,0.75\n", AB),
    "an arm named like a counter": ("T,id\n" + BODY, ("T", "id")),
}

REFUSED = {
    "a,b\n0.5,0.25\n\n0.5,oops\n": "row 4, column 'b' holds 'oops'",
    "a,b\n0.5,\n0.5,0.5\n": "row 2, column 'b' has no value",
    "a,b\n0.5,0.5\n0.5\n": "row 3, column 'b' has no value",
    "a,b\n0.5,0.5\n#N/A,0.5\n": "row 3, column 'a' has no value",
    "a,b\n,0.5\n,0.5\n": "row 2, column 'a' has no value",
    "a,b\n$0.5,0.5\n$0.2,0.5\n": "row 2, column 'a' holds",
    "a,b\n0.5,nan\n0.5,0.5\n": "row 2, column 'b' has no value",
    "a,b\n0.5,0.5\n0.5,1.5\n": r"row 3, column 'b' holds 1.5, outside \[0, 1\].*rescale",
    "0.5,n/a\n0.5,0.5\n": "row 1, column 2 has no value",
    "0.5,oops\n0.5,0.5\n": "row 1, column 2 holds 'oops'",
    "a,b\n0,5,0,25\n": "row 2 has a cell too many.*decimal=comma",
    "a;b\n0,5;0,25\n0.5;0,1\n": "row 3, column 'a' holds '0.5', but the decimal mark is a comma",
    "a;b\n1,234;1\n": "decimal=comma or decimal=point",
    "a,a\n0.5,0.5\n": "both named 'a'",
    "a,b\n": "no rows",
    "a,b\nkg,kg\n0.5,0.5\n": "row 2, column 'a'.*one header row",
    "day,a\nMon,0.25\nTotal,0.25\nTue,0.5\n": "row 3.*not a round",
    "user_id,item_id,click\n1,7,0\n1,8,1\n2,7,1\n": "arm=item_id,value=click",
    "colour,won\nred,0\nblue,1\nred,1\n": "arm=colour,value=won",
    "date,ticker,close\n2024-01-01,A,1\n2024-01-01,B,1\n2024-01-02,A,1\n": "arm=ticker,value=close",
    "person,joke,score\n1,1,4\n1,2,3\n2,1,1\n": "arm=joke,value=score",
    "p,j,x\n1,1,4\n1,2,3\n2,1,1\n2,3,1\n3,2,5\n3,3,2\n": "arm=j,value=x",
    "name,2019,2020\nx,0.1,0.2\ny,0.3,0.1\n": "header=true",
    "196 242 3\n186 302 3\n196 302 1\n": "arm=2,value=3",
    "101,205\n0.5,0.1\n0.2,0.3\n0.4,0.6\n": "header=true",
    "user,item,rating\n1,10,5\n2,11,3\n": "arm=item,value=rating",
    "t,choice,payoff\n1,1,.3\n2,0,.5\n3,1,.4\n": "arm=choice,value=payoff",
    "year,shop,x,y\n2020,a,0,1\n2020,b,1,1\n2021,a,1,0\n2021,b,0,0\n": "arm=shop,value=x",
    "arm,r1,r2\na,.1,.2\nb,.3,.2\n": "a row per arm",
    ".1,.2\n1,0\n0,1\n0,0\n1,1\n": "header=true",
    "a,b\n.5,1 ms\n.2,0 ms\n": "column 'b' holds '1 ms'",
    "a,b,Total Energies\n.1,.2,.9\n.3,.5,.1\n": "named like a total",
    "a,remark\n0.5,fine\n": "column 'remark'.*drop=",
}


@pytest.mark.parametrize("case", SAME)
def test_gives_the_clean_result(write, case):
    text, labels = SAME[case]
    table = read_table(write(text))
    assert (table.losses.tolist(), table.labels) == (VALUES, labels)


@pytest.mark.parametrize("text", REFUSED)
def test_refusal_names_the_cell(write, text):
    with pytest.raises(InputError, match=REFUSED[text]):
        read_table(write(text))


def test_other_sources(tmp_path, write):
    np.save(tmp_path / "t.npy", VALUES)
    DATED.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    sources = [
        (write(gzip.compress(DATED.to_csv().encode()), "t.csv.gz"), AB),
        (write(gzip.compress((tmp_path / "t.npy").read_bytes()), "t.npy.gz"), None),
        (tmp_path / "t.npy", None),
        (tmp_path / "t.xlsx", AB),
        (DATED, AB),
        (DATED.reset_index(), AB),
        (FRAME.astype(str), AB),
        (pd.DataFrame(VALUES), None),
        (np.array(VALUES).view(np.matrix), None),
    ]
    for source, labels in sources:
        table = read_table(source)
        assert (table.losses.tolist(), table.labels) == (VALUES, labels)


def test_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["See the next sheet"])
    page = book.create_sheet("Data")
    for row in (["Trial"], ["date", "a", "b"], [datetime.date(2024, 1, 1), 0.5, "#DIV/0!"]):
        page.append(row)
    book.save(path)
    assert read_table(path, sheet="Data", drop="b").losses.tolist() == [[0.5]]
    with pytest.raises(InputError, match="row 3, column 'b' holds '#DIV/0!'"):
        read_table(path, sheet=2)
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_table(path, sheet="Dta")


def test_a_gap_in_a_frame_is_named():
    with pytest.raises(InputError, match="row 2, column 'b' has no value"):
        read_table(pd.DataFrame({"a": [0.5, 0.5], "b": pd.array([0.5, None], "Float64")}))


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[{}]]), allow_pickle=True)
    with pytest.raises(InputError, match="plain numbers"):
        read_table(tmp_path / "t.npy")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rescale": True}, [[0, 0.5], [1, 0.25]]),
        ({"rescale": True, "rewards": True}, [[1, 0.5], [0, 0.75]]),
        ({"low": 0, "high": 8}, [[0.25, 0.5], [0.75, 0.375]]),
    ],
)
def test_one_scale_for_all_arms(write, options, expected):
    table = read_table(write("a,b\n2,4\n6,3\n"), **options)
    assert table.losses.tolist() == expected and "Rescaled" in table.notes[-1]


def test_prices_become_log_relatives(write):
    path = write("a,b\n2,1\n4,0.5\n4,1\n")
    assert read_table(path, prices=True).losses.tolist() == [[0, 1], [0.5, 0]]
    table = read_table(path, prices=True, start_price=1, low=0.25, high=4)
    assert table.losses.tolist() == [[0.25, 0.5], [0.25, 0.75], [0.5, 0.25]]


def test_thousands(write):
    for text in (
        'a,b\n"1,000.0",500\n',
        "a;b\n1.000;500,0\n",
        "a;b\n1'000;500\n",
        "a;b\n1\xa0000,0;500\n",
    ):
        assert read_table(write(text), low=0, high=1000).losses.tolist() == [[1, 0.5]]


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"columns": "c+a"}, "ca"),
        ({"columns": ["b", 4]}, "bd"),
        ({"columns": "2..4", "drop": "c"}, "bd"),
        ({"drop": 1}, "bcd"),
        ({"index": "b"}, "acd"),
    ],
)
def test_choosing_columns(write, options, labels):
    table = read_table(write("a,b,c,d\n0,0.25,0.5,0.75\n"), **options)
    assert table.labels == tuple(labels)
    assert table.losses.tolist() == [["abcd".index(name) / 4 for name in labels]]


def test_layout_options_overrule_the_guesses(write):
    table = read_table(write("x,y\nz,w\n7,3\n" + BODY), skip=2, header=True, order="iid")
    assert (table.losses.tolist(), table.labels, table.order) == (VALUES, ("7", "3"), "iid")
    assert read_table(write("t,a\n0,1\n1,1\n"), index=False).labels == ("t", "a")
    assert read_table(write("a\n0,5\n0,25\n"), decimal="comma").losses.tolist() == [[0.5], [0.25]]


def test_a_count_column_is_not_rescaled_into_the_best_arm():
    ratings = np.column_stack([np.full(20, 100), np.random.default_rng(0).uniform(-9, 9, (20, 3))])
    with pytest.raises(InputError, match=r"always 100.*drop=1"):
        read_table(ratings, rewards=True, rescale=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": "alpah"}, "Did you mean 'alpha'"),
        ({"drop": 0}, "from 1 to 2"),
        ({"low": 0}, "both low and high"),
        ({"low": 1, "high": 1}, "above 1"),
        ({"start_price": 1}, "prices=true"),
        ({"prices": True}, "row 3, column 'beta' holds 0"),
        ({"sheet": 1}, "xlsx"),
        ({"rewards": "yes"}, "true or false"),
    ],
)
def test_bad_options(write, options, message):
    with pytest.raises(InputError, match=message):
        read_table(write("alpha,beta\n" + BODY), **options)


def test_one_column_with_decimal_commas_is_not_split_in_two(write):
    path = write("Wert\n0,5\n0,75\n0,25\n")
    with pytest.raises(InputError, match="Set decimal=comma, or skip=1"):
        read_table(path, rescale=True)
    assert read_table(path, decimal="comma").losses.tolist() == [[0.5], [0.75], [0.25]]
    assert read_table(path, skip=1, rescale=True).n_arms == 2


def test_a_point_that_may_mark_thousands_is_asked_about(write):
    path = write("a;b\n1.200;2.300\n1.100;900\n")
    with pytest.raises(InputError, match=r"'1\.200'.*decimal=comma"):
        read_table(path, rescale=True)
    assert "[900, 2300]" in read_table(path, rescale=True, decimal="comma").notes[0]


@pytest.mark.parametrize(
    ("name", "labels"), [("user_id", AB), ("userId", AB), ("Madrid", ("Madrid", *AB))]
)
def test_a_first_column_of_ids_is_no_arm(write, name, labels):
    path = write(f"{name},a,b\n17,3,4\n4,5,6\n99,1,2\n")
    assert read_table(path, rescale=True).labels == labels


PRICES = pd.DataFrame(
    {"up": [10.0, 11, 13, 16], "down": [16.0, 13, 12, 10]},
    pd.date_range("2020-12-30", periods=4, name="Date"),
)


@pytest.mark.parametrize("rows", [[3, 2, 1, 0], [2, 0, 3, 1]])
@pytest.mark.parametrize("form", ["%F", "%m/%d/%Y", "%d.%m.%y", "%b %d, %Y", "%d-%b-%y", "%Y%m%d"])
def test_prices_go_by_date(write, rows, form):
    right = read_table(PRICES.to_numpy(), prices=True).losses
    frame = PRICES.iloc[rows]
    for source in (write(frame.to_csv(date_format=form)), frame, frame.reset_index()):
        assert np.array_equal(read_table(source, prices=True).losses, right)


def test_dates_that_give_two_orders_are_asked_about(write):
    path = write("date,a,b\n01/02/2024,1,2\n02/01/2024,2,1\n")
    with pytest.raises(InputError, match="dayfirst="):
        read_table(path, prices=True)
    assert read_table(path, prices=True, dayfirst=True).losses.tolist() == [[1, 0]]
    assert read_table(path, prices=True, dayfirst=False).losses.tolist() == [[0, 1]]


@pytest.mark.parametrize("quotes", [["Close"], ["Close", "High", "Volume"]])
@pytest.mark.parametrize("by_ticker", [False, True])
def test_a_download_of_quotes_gives_the_closing_prices(write, quotes, by_ticker):
    parts = {quote: PRICES**power for power, quote in enumerate(quotes, 1)}
    frame = pd.concat(parts, axis=1, names=["Price", "Ticker"])
    frame = frame.swaplevel(axis=1) if by_ticker else frame
    for source in (frame, write(frame.to_csv())):
        table = read_table(source, prices=True)
        assert table.labels == ("up", "down")
        assert np.array_equal(table.losses, read_table(PRICES, prices=True).losses)


def test_each_arm_of_a_log_draws_from_its_own_rows(write):
    log = write("user,item,stars\n1,30,5\n1,4,1\n2,30,3\n2,7,2\n3,30,5\n3,30,5\n", "log.csv")
    graph = write("from,to\n30,4\n4,7\n7,30\n", "g.csv")
    env = gym.make(
        "FeedbackGraph-Informed-v0",
        graph=f"{graph}:directed=false",
        losses=f"{log}:arm=item,value=stars,rewards=true,low=1,high=5",
    )
    env.reset(seed=0)
    losses = np.array([env.step(0)[0]["losses"] for _ in range(1000)])
    assert [set(column) for column in losses.T] == [{1}, {0.75}, {0, 0.5}]
    assert losses[:, 2].mean() == pytest.approx(0.125, abs=0.03)
    assert env.unwrapped.episode.losses.means.tolist() == [1, 0.75, 0.125]


def test_a_hidden_sheet_is_passed_over_and_a_bare_formula_refused(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    old, shown = book.active, book.create_sheet("Data")
    old.append([0.5, "=1-A1"])
    shown.append([0.25, 0.75])
    old.sheet_state, book.active = "hidden", 1
    book.save(path)
    assert read_table(path).losses.tolist() == [[0.25, 0.75]]
    with pytest.raises(InputError, match="formula in B1"):
        read_table(path, sheet=old.title)


def test_arms_that_move_together_are_no_summaries():
    walk = np.random.default_rng(0).uniform(0.2, 0.8, (50, 1))
    assert read_table(walk + np.array([0, -0.01, 0, 0])).n_arms == 4


@pytest.mark.parametrize("column", [range(1, 13), [9e8, 8e8] * 6, np.arange(12) ** 2 + 500])
def test_ids_and_times_of_any_name_are_not_rescaled_into_arms(column):
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (12, 2)), columns=["a", "b"])
    with pytest.raises(InputError, match="drop=k"):
        read_table(frame.assign(k=column), rescale=True)


@pytest.mark.parametrize(
    "times",
    [
        "when|Q1 2024|Q4 2023|Q3 2023",
        "when|01/2024|12/2023|11/2023",
        "when|2024M01|2023M12|2023M11",
        "when|January 1st, 2024|December 3rd, 2023|December 2nd, 2023",
        "when|01JAN2024|03DEC2023|02DEC2023",
        "when|20240101|20231203|20231202",
        "when|2024-W10|2024-W9|2023-W52",
        "when|10:00|09:30|9:00",
        "month|March|February|January",
        "|2022|2021|2020",
        "open_time|1700000100000|1700000050000|1700000000000",
        "month;year|1;2024|12;2023|11;2023",
        "date;time|2024-01-01;10:00|2024-01-01;09:00|2024-01-01;08:00",
    ],
)
def test_newest_first_in_any_spelling(write, times):
    rows = zip(times.split("|"), ["up;down;Volume", "4;1;9", "2;2;70", "1;4;8"], strict=True)
    table = read_table(write("\n".join(map(";".join, rows))), prices=True)
    assert table.losses.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("key", ["label", "name"])
def test_columns_match_the_names_that_networkx_keeps_as_attributes(key):
    graph = nx.DiGraph([(1, 0)])
    nx.set_node_attributes(graph, {0: "b", 1: "a"}, key)
    parts = assemble(graph, FRAME, n_arms=None, horizon=None, self_loops=None)
    assert list(parts.labels) == ["b", "a"]
    assert parts.losses.losses[0].tolist() == [0.25, 0.5]
