"""Metrics in results: tables, files and pictures."""

import dataclasses
import io
import itertools
import json

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from matplotlib.colors import to_hex, to_rgb

import fbg_agents
from fbg_agents.cli import main
from fbg_agents.results.plot_style import COLOURS, styles
from fbg_agents.results.problem import graph_of
from fbg_gym import InputError
from support import INFORMED, FollowTheLeader

ODD = "=_a $x^$ & 5%\\"
NAMES = ["$hub_$", "=b", "_c", "d"]
METRICS = ["loss", "pulls", "observations", "means", "probabilities", "actions", "seconds", "$n_$"]


class Reporting(FollowTheLeader):
    def metrics(self):
        return {"$n_$": self.count.reshape(2, 2)}


@pytest.fixture(scope="module")
def results():
    graph = nx.DiGraph([(NAMES[0], name) for name in NAMES[1:]])
    agents = ["ucb-n", "exp3-set", {ODD: Reporting}]
    options = {"horizon": 60, "seeds": 6, "checkpoints": 5, "workers": 1}
    return fbg_agents.compare(INFORMED, agents, graph=graph, metrics=METRICS, **options)


@pytest.fixture(scope="module")
def changing():
    options = {"losses": "piecewise", "horizon": 3000, "seeds": 4, "workers": 1}
    return fbg_agents.compare("star", ["exp3-set", "uniform", {ODD: "ucb-n"}], **options)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def test_each_metric_has_its_shape(results):
    shapes = {name: results.metric(name, ODD).shape for name in METRICS if name != "probabilities"}
    by_arm = dict.fromkeys(["pulls", "observations", "means"], (6, 4))
    rest = {"loss": (6, 5), "actions": (6, 60), "seconds": (6,), "$n_$": (6, 5, 2, 2)}
    assert shapes == by_arm | rest
    assert results.metric("probabilities", "exp3-set").shape == (6, 5, 4)
    with pytest.raises(InputError, match="ucb-n has no metric 'probabilities'; only exp3-set"):
        results.metric("probabilities", "ucb-n")
    with pytest.raises(InputError, match=r"Unknown metric 'dynamic-regret'.*metrics="):
        results.metric("dynamic-regret", "ucb-n")


def test_the_summary(results):
    final = results.final_regret("ucb-n")
    row = results.summary().loc["ucb-n"]
    assert (row["mean"], row["median"], row.worst) == (final.mean(), np.median(final), final.max())
    assert row.loss_mean == pytest.approx(results.metric("loss", "ucb-n")[:, -1].mean())
    assert results.summary(metric="loss").loc["ucb-n", "high"] == pytest.approx(row.loss_high)
    paired = results.summary(versus=ODD)
    test = scipy.stats.ttest_rel(final, results.final_regret(ODD))
    assert paired.loc["ucb-n", "p_value"] == pytest.approx(test.pvalue)
    assert paired.p_holm.min() == pytest.approx(min(1, 2 * paired.p_value.min()))
    assert np.isnan(paired.loc[ODD, "p_holm"])
    with pytest.raises(InputError, match="'pulls' has several"):
        results.summary(metric="pulls")


def test_frames_hold_every_number(results):
    pulls = results.to_frame("pulls").set_index(["agent", "seed", "arm"]).pulls
    assert pulls[ODD, 2, "_c"] == results.metric("pulls", ODD)[2, 2]
    own = results.to_frame("$n_$").set_index(["seed", "t", "entry"])["$n_$"]
    assert own[1, 24, 2] == results.metric("$n_$", ODD)[1, 1, 1, 0]
    assert list(results.to_frame()) == ["agent", "seed", "t", "regret", "regret_kind", "loss"]
    assert results.to_frame("actions").t.max() == 60
    results.to_csv("pulls.csv", "pulls")
    assert "'=b" in set(pd.read_csv("pulls.csv").arm)


def test_metrics_and_the_graph_survive_saving(results):
    results.save("r.npz")
    loaded = fbg_agents.load_results("r.npz")
    assert str(loaded) == str(results)
    assert all(loaded.to_frame(name).equals(results.to_frame(name)) for name in METRICS)
    graph = graph_of(loaded.problem)
    assert list(graph.labels) == NAMES
    assert [graph.reveals(u).tolist() for u in (0, 1)] == [[0, 1, 2, 3], [1]]


def test_any_flipped_bit_is_refused_or_harmless(changing, tmp_path):
    small = dataclasses.replace(changing, regret=changing.regret[..., :2], checkpoints=np.arange(2))
    dataclasses.replace(small, measured={}).save(path := tmp_path / "r.npz")
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert np.array_equal(fbg_agents.load_results(path).regret, small.regret)
        except InputError:
            refused += 1
    assert refused > len(whole) / 6


@pytest.mark.parametrize(
    "options",
    [
        *({"metric": name} for name in METRICS),
        {"on_graph": True, "seed": 2},
        {"spread": "runs", "logx": True, "logy": True},
        {"spread": "quantiles", "metric": "pulls"},
    ],
    ids=str,
)
def test_every_picture_draws_with_any_text(results, options):
    results.plot(title="$a_$ \x00 100%", **options).savefig(io.BytesIO(), dpi=20)


def test_bars_show_pulls_by_the_rank_of_the_arm(results):
    (ax,) = results.plot(metric="pulls").axes
    best = results.metric("means", "ucb-n").argmin(axis=1)
    assert ax.patches[0].get_height() == results.metric("pulls", "ucb-n")[range(6), best].mean()
    (ax,) = results.plot(metric="pulls", seed=1).axes
    assert [bar.get_height() for bar in ax.patches[:4]] == list(results.metric("pulls", "ucb-n")[1])
    assert [text.get_text() for text in ax.get_xticklabels()] == NAMES


def test_quantiles_and_single_runs(results):
    (ax,) = results.plot(spread="quantiles").axes
    runs = results.curves("ucb-n")
    assert ax.lines[0].get_ydata()[1:] == pytest.approx(np.median(runs, axis=0))
    (ax,) = results.plot(spread="runs").axes
    np.testing.assert_allclose([path[1:, 1] for path in ax.collections[1].get_segments()], runs)


def test_an_agent_keeps_its_colour(results, changing):
    def colours(of, **options):
        lines = of.plot(**options).axes[0].lines
        return {line.get_label(): to_hex(line.get_color()) for line in lines}

    one = colours(results)
    other = colours(changing)
    assert (one[ODD], one["exp3-set"]) == (other[ODD], other["exp3-set"])
    assert len(set((one | other).values())) == 4
    assert colours(results, colors={ODD: "red"}) == one | {ODD: "#ff0000"}


def cielab(colour, haze):
    """The colour under a share ``haze`` of white light, as on a projector."""
    rgb = np.array(to_rgb(colour)) * (1 - haze) + haze
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    x, y, z = np.cbrt(to_xyz @ linear / [0.9505, 1, 1.089])
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize(("haze", "least"), [(0, 40), (0.3, 25)])
def test_the_palette_lies_far_apart_and_far_from_white(haze, least):
    for one, other in itertools.combinations([*COLOURS, "white"], 2):
        assert np.linalg.norm(cielab(one, haze) - cielab(other, haze)) > least


def test_no_two_agents_of_a_figure_look_alike():
    rng = np.random.default_rng(0)
    for count in range(2, 31):
        looks = styles(rng.choice(fbg_agents.names(), count, replace=False).tolist()).values()
        assert len({look["color"] for look in looks}) == min(count, len(COLOURS))
        assert len({(look["color"], look["ls"]) for look in looks}) == count
    assert styles(["ucb-n", "mine"], {"mine": COLOURS[0].lower()})["ucb-n"]["color"] != COLOURS[0]


def test_changing_means_show_dynamic_regret_beside_the_other(changing):
    assert "dynamic-regret" in str(changing)
    assert [ax.get_ylabel() for ax in changing.plot().axes] == ["Pseudo-regret", "Dynamic regret"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread": "run"}, "Did you mean 'runs'"),
        ({"seed": 99}, "Unknown seed 99"),
        ({"colors": {ODD: "blurple"}}, "'blurple'"),
        ({"on_graph": True, "metric": "loss"}, "not 'loss'"),
    ],
)
def test_bad_plot_options_are_named(results, options, message):
    with pytest.raises(InputError, match=message):
        results.plot(**options)


def test_the_table_of_a_paper(results):
    def with_means(**means):
        regret = np.array([np.full((6, 5), mean) for mean in means.values()])
        return dataclasses.replace(results, labels=tuple(means), regret=regret, measured={})

    problems = {"A & B": with_means(x=1234.56, y_z=-2), "=C": with_means(x=7.01, w=7.04, y_z=8)}
    assert fbg_agents.paper_table(problems, intervals=False).splitlines()[4:9] == [
        r"Agent & A \& B & =C \\",
        r"\midrule",
        r"x & 1,234.6 & \textbf{7.0} \\",
        r"y\_z & \textbf{$-$2.0} & 8.0 \\",
        r"w & -- & \textbf{7.0} \\",
    ]
    fbg_agents.paper_table(problems, "t.csv", decimals=2, intervals=False)
    with open("t.csv") as file:
        assert file.read() == "agent,A & B,'=C\nx,1234.56,7.01\ny_z,-2.00,8.00\nw,,7.04\n"
    assert r"=\_a \$x\textasciicircum{}\$ \& 5\%\textbackslash{} &" in fbg_agents.paper_table(
        results
    )
    for bad in ([], "results.npz", [results, results], {"a": 3}):
        with pytest.raises(InputError):
            fbg_agents.paper_table(bad)


def test_a_table_transposes_and_can_hold_tex(results):
    def with_means(kind, **means):
        regret = np.array([np.full((6, 5), mean) for mean in means.values()])
        fields = {"labels": tuple(means), "regret": regret, "regret_kind": kind, "measured": {}}
        return dataclasses.replace(results, **fields)

    problems = {r"$\alpha=2$": with_means("a", x_1=3, y=2), "B": with_means("a", x_1=4)}
    options = {"intervals": False, "transpose": True, "decimals": 0}
    assert fbg_agents.paper_table(problems, escape=False, **options).splitlines()[4:8] == [
        r"Problem & x_1 & y \\",
        r"\midrule",
        r"$\alpha=2$ & 3 & \textbf{2} \\",
        r"B & \textbf{4} & -- \\",
    ]
    csv = fbg_agents.paper_table(problems, "t.csv", **options)
    assert csv == "problem,x_1,y\n$\\alpha=2$,3,2\nB,4,\n"
    mixed = fbg_agents.paper_table(problems | {"B": with_means("b", y=1)}, **options)
    assert r"Problem &  & x\_1 & y" in mixed and r"B & {\scriptsize b} & -- & \textbf{1}" in mixed


def test_control_characters_reach_no_table(results):
    label = "\x1b[32mAda\n\x07"
    odd = dataclasses.replace(results, labels=("a", "b", label), notes=(label,), measured={})
    tables = [fbg_agents.paper_table({label: odd}, escape=escape) for escape in (True, False)]
    for text in (str(odd), *tables):
        assert "32mAda" in text
        assert all(line.isprintable() for line in text.split("\n"))


COMMAND = ["compare", "star", "--agents", "ucb-n,uniform", "--horizon", "30", "--workers", "1"]


def test_the_command_writes_each_metric_and_tests_differences(tmp_path, capsys):
    assert main([*COMMAND, "--metrics", "pulls", "--versus", "uniform", "--json"]) == 0
    table = json.loads(capsys.readouterr().out)
    assert len(table["seeds"]) == 100 and table["differences"][0]["p_holm"] < 0.01
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"regret.csv", "regret.png", "regret-pulls.csv", "regret-pulls.png"}


def test_a_failed_plot_costs_no_data(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(plt.Figure, "savefig", lambda *args, **options: 1 / 0)
    assert main([*COMMAND, "--seeds", "2", "--save", "r.npz"]) == 2
    printed = capsys.readouterr()
    assert "ucb-n" in printed.out and "Could not draw regret.png" in printed.err
    assert {path.name for path in tmp_path.iterdir()} == {"regret.csv", "r.npz"}
