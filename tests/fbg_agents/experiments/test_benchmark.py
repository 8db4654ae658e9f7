"""``bench`` and ``fbg bench``."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from fbg_agents import Agent, Results, bench, compare, from_policy
from fbg_agents.cli import main
from fbg_agents.engine.held_out import Training
from fbg_agents.engine.task import Task
from fbg_agents.experiments.benchmark.scores import Benchmark
from fbg_agents.experiments.benchmark.suites import SUITES
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError

IID = SUITES["iid-v1"].cases


@pytest.fixture(scope="module")
def quick():
    return bench({"$a_b$": "ucb-n", "needs graphs": "exp3-set"}, seeds=3, workers=1)


@pytest.fixture
def two_problems(monkeypatch):
    cases = IID[0]._replace(seeds=40), IID[1]._replace(seeds=20)
    groups = {"ten-arms": ("meta-hidden",)}
    monkeypatch.setitem(SUITES, "iid-v1", SUITES["iid-v1"]._replace(cases=cases, groups=groups))


@pytest.mark.parametrize(
    ("suite", "digest"), [("iid-v1", "ba6bd281e756aae2"), ("robust-v1", "cb27499ef6f107a1")]
)
def test_a_suite_never_changes(suite, digest):
    """If this fails, scores that people have published no longer mean the same. Add a suite."""
    seen = hashlib.sha256(SUITES[suite].metric.encode())
    for case in SUITES[suite].cases:
        game = Task.create(case.env, case.options).game
        seen.update(repr((case.name, case.seeds, game.n_arms, game.horizon, game.reveal)).encode())
        episode = game.run(case.seeds - 1)
        for t in range(40):
            feedback = episode.play(t % game.n_arms)[0]
            seen.update(repr((feedback.arms.tolist(), feedback.losses.tolist())).encode())
        for table in game.losses.tables():
            seen.update(np.asarray(table, np.float32).tobytes())
    assert seen.hexdigest()[:16] == digest


def test_the_score_is_the_geometric_mean_of_compares_ratios(quick):
    ratios = {}
    for case in IID:
        regret = compare(case.env, ["ucb-n", "ts-n"], seeds=3, workers=1, **case.options).regret
        ratios[case.name] = regret[0, :, -1].mean() / regret[1, :, -1].mean()
    row = quick.summary().loc["$a_b$"]
    assert quick.score("$a_b$") == row["score"] == pytest.approx(gmean(list(ratios.values())))
    assert row["worst_problem"] == max(ratios, key=ratios.get)
    assert row["worst"] == pytest.approx(max(ratios.values()))
    assert quick.summary().loc["ts-n", ["score", "low", "high"]].tolist() == [1, 1, 1]
    assert quick.summary(versus="$a_b$").loc["ts-n", "score"] == pytest.approx(1 / row["score"])
    assert "not the suite's score" in str(quick)


def test_an_agent_that_cannot_play_a_problem_gets_the_reason_and_no_score(quick):
    with pytest.raises(InputError, match="cannot play meta-hidden: it needs the graph"):
        quick.score("needs graphs")
    row = quick.summary().loc["needs graphs"]
    assert row[["score", "low", "high", "worst"]].isna().all() and "graph" in row["cannot_play"]
    ratios = quick.to_frame().set_index(["agent", "problem"]).loc["needs graphs", "ratio"]
    assert np.isnan(ratios["hidden"]) and ratios["meta-star"] > 0
    assert "needs graphs cannot play meta-hidden, meta-hidden-50, hidden" in str(quick)


def test_a_policy_that_fails_on_some_problems_keeps_its_other_ratios(two_problems):
    ten_arms = from_policy(lambda x: x @ np.ones((31, 10)), observation="stats", output="logits")
    scores = bench({"ten": ten_arms}, seeds=2, workers=1)
    assert list(scores.refusals["ten"]) == ["meta-hidden-50"]
    assert "Box(0.0, [...], (151,), float32)" in scores.summary().loc["ten", "cannot_play"]
    assert scores.results["meta-hidden"].labels == ("ten", "ts-n")


def test_the_picture_keeps_labels_as_text(quick, tmp_path):
    labels = quick.plot(tmp_path / "a.png").axes[0].get_yticklabels()
    assert {label.get_text() for label in labels} == set(quick.labels)
    assert not any(label.get_parse_math() for label in labels)


def synthetic(rng, n_runs=1):
    """Each problem's true ratio is 1/2, and all problems share each seed's and each run's luck."""
    runs = [f"run {i}" for i in range(n_runs)]
    quality = np.ones(1) if n_runs == 1 else rng.gamma(10, 0.1, n_runs)
    luck = rng.exponential(size=(n_runs + 1, 120, 1)) * np.append(quality / 2, 1)[:, None, None]
    results = {}
    for j, case in enumerate(IID[:4]):
        n = 120 if j % 2 else 60
        results[case.name] = Results(
            labels=(*runs, "ts-n"),
            seeds=tuple(range(n)),
            checkpoints=np.array([1]),
            regret=luck[:, :n],
            regret_kind="pseudo-regret",
            notes=(),
            problem={},
        )
    scores = Benchmark(
        "iid-v1", results, {"mine": {}, "ts-n": {}}, {"mine": runs, "ts-n": ["ts-n"]}
    )
    return scores.summary().loc["mine"]


@pytest.mark.slow
@pytest.mark.parametrize("n_runs", [1, 3])
def test_the_interval_covers_the_truth_though_problems_share_seeds_and_runs(n_runs, monkeypatch):
    monkeypatch.setitem(SUITES, "iid-v1", SUITES["iid-v1"]._replace(cases=IID[:4]))
    rng = np.random.default_rng(0)
    rows = [synthetic(rng, n_runs) for _ in range(100)]
    assert 88 <= sum(row["low"] < 0.5 < row["high"] for row in rows) < 100


def test_several_training_runs_are_one_entry_with_their_mean_regret(two_problems):
    runs = ["index-n:c=0.5", "index-n:c=3", "index-n:c=8"]
    scores = bench([{"mine": runs, "same": runs[:1] * 3}, *runs], seeds=40, workers=1)
    assert scores.labels == ("mine", "same", *runs, "ts-n")
    regret = scores.to_frame().pivot(index="agent", columns="problem", values="regret")
    np.testing.assert_allclose(regret.loc["mine"], regret.loc[runs].mean())
    summary = scores.summary()[["score", "low", "high"]]
    np.testing.assert_allclose(summary.loc["same"], summary.loc[runs[0]])
    widths = summary["high"] / summary["low"]
    assert widths["mine"] > 2 * widths[runs].max()
    assert "mine is the mean of 3 training runs" in str(scores)


def test_an_agent_has_the_score_of_each_group_that_it_can_play_whole(quick):
    ratios = quick.to_frame().set_index(["agent", "problem"]).loc["needs graphs", "ratio"]
    score = quick.score("needs graphs", group="informed")
    assert score == pytest.approx(gmean(ratios.dropna()))
    row = quick.summary(group="informed").loc["needs graphs"]
    assert row["low"] < row["score"] == score < row["high"]
    with pytest.raises(InputError, match=r"no score on ten-arms.*group='informed'"):
        quick.score("needs graphs", group="ten-arms")


def test_the_groups_are_what_their_names_say():
    games = {case.name: Task.create(case.env, case.options).game for case in IID}
    assert {name: set(problems) for name, problems in SUITES["iid-v1"].groups.items()} == {
        "ten-arms": {name for name, game in games.items() if game.n_arms == 10},
        "hidden": {name for name, game in games.items() if game.reveal == "hidden"},
        "informed": {name for name, game in games.items() if game.reveal == "informed"},
    }
    robust = SUITES["robust-v1"]
    facts = {case.name: Task.create(case.env, case.options).game.facts for case in robust.cases}
    assert {name: set(problems) for name, problems in robust.groups.items()} == {
        "changing": {name for name, fact in facts.items() if not fact.iid},
        "no-self-loops": {name for name, fact in facts.items() if not fact.self_loops},
        "dependent-graphs": {name for name, fact in facts.items() if not fact.independent_graphs},
    }


def test_an_unknown_group_is_refused_by_name(quick):
    with pytest.raises(InputError, match=r"group of iid-v1: 'ten-arm'.*Did you mean 'ten-arms'"):
        quick.score("ts-n", group="ten-arm")
    with pytest.raises(InputError, match="group of iid-v1: 'changing'"):
        quick.summary(group="changing")


@pytest.mark.slow
def test_no_regret_on_the_robust_suite_is_negative():
    scores = bench("greedy-n", "robust-v1", seeds=2, workers=1)
    assert (scores.to_frame()["regret"] > 0).all()
    against_fixed = scores.results["late-bloomer"].final_regret("ts-n").mean()
    frame = scores.to_frame().set_index(["agent", "problem"])
    assert frame.at[("ts-n", "late-bloomer"), "regret"] == pytest.approx(against_fixed + 300)
    assert str(scores).index("no-self-loops") < str(scores).index("worst ratio")  # Groups first.


def trained_on(seeds, **options):
    player = as_player("greedy-n")
    player.trained_on = Training(seeds=frozenset(seeds), **options)
    return player


def test_seeds_that_a_model_trained_on_are_skipped_and_the_results_say_so(two_problems):
    scores = bench({"seen": [trained_on({1}), trained_on({39, 2**31})]}, workers=1)
    others = [0, *range(2, 39)]
    assert scores.results["meta-hidden"].seeds == tuple(others)
    assert scores.results["meta-hidden-50"].seeds == (0, *range(2, 20))
    regret = compare("meta-hidden", ["greedy-n", "ts-n"], seeds=others, workers=1).regret[:, :, -1]
    assert scores.score("seen", "ten-arms") == pytest.approx(regret[0].mean() / regret[1].mean())
    assert scores.skipped == (1, 39) and scores.complete
    assert "iid-v1, without 2 of its seeds" in str(scores)
    assert "on meta-hidden: seen has met 2 of the suite's seeds" in str(scores)
    assert "in sample" not in str(scores)


def test_a_model_that_trained_on_many_of_the_seeds_gets_no_score_unless_asked(two_problems):
    agents = {"seen": trained_on(range(11)), "asked": trained_on(range(11), in_sample=True)}
    scores = bench(agents, workers=1)
    with pytest.raises(InputError, match="trained on the suite's own seeds"):
        scores.score("seen")
    assert not scores.skipped and "asked: it is scored in sample" in str(scores)


def test_bad_requests_are_refused():
    class First(Agent):
        def choose(self, context):
            return 0

    with pytest.raises(InputError, match="Did you mean 'iid-v1'"):
        bench("ucb-n", "iid")
    with pytest.raises(InputError, match="labels the benchmark's reference"):
        bench({"ts-n": First})
    with pytest.raises(InputError, match="mine is an empty list"):
        bench({"mine": []})


def test_the_command_writes_a_table_and_a_picture_and_replaces_neither(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bench.csv").write_text("mine")
    assert main(["bench", "ucb-n", "exp3-set", "--seeds", "2", "--workers", "1", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    scores = {row["agent"]: row["score"] for row in report["agents"]}
    assert scores["exp3-set"] is None and scores["ucb-n"] > 1 and not report["complete"]
    assert all(row["score"] > 0 for row in report["groups"]["informed"])
    assert (tmp_path / "bench.csv").read_text() == "mine" and (tmp_path / "bench-2.png").exists()
    assert len(pd.read_csv("bench-2.csv")) == 3 * len(IID)
