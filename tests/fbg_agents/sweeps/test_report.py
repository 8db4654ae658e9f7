import base64
import csv
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from fbg_agents import paper_table
from fbg_agents.cli import main
from fbg_agents.sweeps import figures, load_sweep, run_experiment, tables

MARKUP = '<script>alert("x")</script>'
FORMULA = "=1+1 $\\frac$ 5%_&#"
PROBLEM = "../<b>$^$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.links = []
        self.texts = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    problem = {"label": PROBLEM, "graph": "star:4", "grid": {"horizon": [40, 10]}}
    agents = {MARKUP: "uniform", FORMULA: "ucb1"}
    experiment = {"title": MARKUP, "seeds": 5, "agents": agents, "problems": [problem]}
    return run_experiment(experiment, folder=tmp_path_factory.mktemp("results"), workers=1)


@pytest.fixture(scope="module")
def exported(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert main(["report", str(sweep.folder), "--export", str(folder)]) == 0
    return folder


def test_the_page_is_self_contained_and_labels_stay_text(sweep, exported):
    page = Page(sweep.folder / "report.html")
    assert not page.tags & {"script", "link", "b"}
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert {MARKUP, FORMULA, f"{PROBLEM} (horizon=10)"} <= set(page.texts)
    images = [link.partition(",")[2] for link in page.links if link.startswith("data:image/svg")]
    assert len(images) == 2 + 1 + 2
    for image in images:
        texts = list(ElementTree.fromstring(base64.b64decode(image)).itertext())
        assert FORMULA in texts
        assert any(text.startswith(PROBLEM) for text in texts)


def test_figures_and_tables_are_exported(exported):
    stems = [f"{kind}-b-horizon-{t}" for kind in ("curves", "differences") for t in (10, 40)]
    names = {f"{stem}.{kind}" for stem in [*stems, "against-horizon-b"] for kind in ("pdf", "svg")}
    names |= {
        f"{stem}.{kind}" for stem in ("summary", "differences", "table") for kind in ("csv", "tex")
    }
    assert {path.name for path in exported.iterdir()} == names
    assert (exported / "against-horizon-b.pdf").read_bytes().startswith(b"%PDF")
    latex = (exported / "summary.tex").read_text()
    assert r"=1+1 \$\textbackslash{}frac\$ 5\%\_\&\# & " in latex
    assert r"\textless{}script\textgreater{}" in latex
    assert (
        tables.latex_text("[a]*~^{|}")
        == r"{[}a]{*}\textasciitilde{}\textasciicircum{}\{\textbar{}\}"
    )


def tied_mean(values, axis):
    """With few seeds, many resamples only reorder the sample. They must tie with it."""
    return values.mean(axis).round(10)


def test_differences_are_paired(sweep, exported):
    with (exported / "differences.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row, label in zip(rows, sweep, strict=True):
        ours, theirs = (sweep[label].final_regret(agent) for agent in (FORMULA, MARKUP))
        interval = stats.bootstrap(
            [ours - theirs], tied_mean, batch=1000, rng=0
        ).confidence_interval
        assert float(row["p_value"]) == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
        assert row["agent"] == f"'{FORMULA}"
        np.testing.assert_allclose([float(row["low"]), float(row["high"])], interval)


def test_the_parameter_plot_shows_the_final_regret(sweep):
    (part,) = figures.slices(sweep.rows({}))
    line = figures.against(part).axes[0].lines[1]
    means = [sweep[f"{PROBLEM} (horizon={t})"].final_regret(FORMULA).mean() for t in (10, 40)]
    assert line.get_label() == FORMULA
    np.testing.assert_allclose(line.get_xydata().T, [[10, 40], means])


def test_axes_that_are_used_again_keep_nothing_of_the_last_figure(sweep):
    paired = tables.by_cell(sweep.rows(sweep.baselines(None)))

    def pixels(pool, label):
        curves = figures.curves(pool, label, sweep[label], "regret", quick=True)
        saved = [io.BytesIO(), io.BytesIO()]
        curves.savefig(saved[0], format="raw", dpi=50)
        figures.differences(pool, label, paired[label]).savefig(saved[1], format="raw", dpi=50)
        return [each.getvalue() for each in saved]

    pool = figures.AxesPool()
    long, short = sweep.labels
    assert pixels(pool, long) != pixels(pool, short) == pixels(figures.AxesPool(), short)


def test_each_parameter_is_plotted_with_the_others_held_fixed(tmp_path):
    problem = {"label": "p", "grid": {"horizon": [2, 3], "graph": ["star:3", "cycle:3"]}}
    agents = [{"agent": "exp3", "grid": {"eta": [0.01, 0.1, 1]}}]
    experiment = {"seeds": 1, "agents": agents, "problems": [problem]}
    sweep = run_experiment(experiment, folder=tmp_path, workers=1)
    parts = list(figures.slices(sweep.rows({})))
    assert [part.parameter for part in parts] == ["graph"] * 2 + ["horizon"] * 2 + ["eta"] * 4
    assert [part.title for part in parts[:2]] == ["p (horizon=2)", "p (horizon=3)"]
    ticks = figures.against(parts[0]).axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["star:3", "cycle:3"]
    assert figures.against(parts[-1]).axes[0].get_xscale() == "log"


def test_an_unfinished_folder_gets_a_page_that_says_so(study):
    folder = run_experiment(study, workers=1).folder
    for shard in sorted(folder.glob("runs/*/*.npz"))[1:]:
        shard.unlink()
    assert "Missing runs" in Page(load_sweep(folder).report()).texts
    next(folder.glob("runs/*/*.npz")).unlink()
    empty = load_sweep(folder)
    assert empty.summary().empty
    assert empty.to_frame().empty
    assert "not played" in repr(empty)
    assert "Regret curves" not in Page(empty.report()).texts


def test_wrong_requests(sweep, study, capsys):
    for arguments, message in [
        ([study.parent], "is not a results folder"),
        ([study], "is an experiment"),
        ([sweep.folder, "--versus", "nobody"], "Unknown agent"),
        ([sweep.folder, "-o", sweep.folder / "experiment.json"], "an HTML page"),
        ([sweep.folder, "--export", study], "not a writable folder"),
    ]:
        assert main(["report", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err


def test_metrics_reach_the_tables_and_the_page(tmp_path, monkeypatch):
    problem = {"label": "p", "losses": "piecewise", "n_arms": 3, "grid": {"horizon": [6, 9]}}
    agents, metrics = ["ucb-n", "exp3-set"], ["pulls", "probabilities"]
    experiment = {"seeds": 3, "agents": agents, "metrics": metrics, "problems": [problem]}
    sweep = load_sweep(run_experiment(experiment, folder=tmp_path, workers=1).folder)
    assert set(sweep.metrics) == {*metrics, "dynamic-regret"}
    pulls = sweep.to_frame("pulls").groupby(["horizon", "agent", "seed"]).pulls.sum()
    assert pulls.tolist() == [6] * 6 + [9] * 6
    assert set(sweep.to_frame("probabilities").agent) == {"exp3-set"}
    dynamic = sweep["p (horizon=9)"].metric("dynamic-regret", "exp3-set")[:, -1].mean()
    assert sweep.summary(metric="dynamic-regret")["mean"].iloc[-1] == pytest.approx(dynamic)
    assert sweep.summary()["dynamic-regret_mean"].iloc[-1] == pytest.approx(dynamic)
    assert "dynamic-regret" in repr(sweep)
    assert "Agent & p (horizon=6) & p (horizon=9)" in paper_table(sweep)

    monkeypatch.setattr(figures, "differences", lambda *arguments: 1 / 0)
    page = sweep.report().read_text()
    for title in ("pulls: p (horizon=6)", "dynamic-regret against horizon: p"):
        assert f'<img alt="{title}"' in page
    assert "Differences: p (horizon=6) could not be drawn" in page
