"""compare, and the results that it gives."""

import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import fbg_agents
from fbg_agents.core.bounds import Bound
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.stochastic import UCBN
from fbg_gym.graphs import read_graph
from fbg_gym.losses import Adaptive
from support import HIDDEN, INFORMED, FollowTheLeader, by_engine, by_hand


@pytest.fixture(scope="module")
def results():
    agents = ["ucb-n", {"=mine $x_$": FollowTheLeader}]
    return fbg_agents.compare(HIDDEN, agents, seeds=[3, 1, 4, 9], horizon=300, workers=1)


def run_python(code, **variables):
    done = subprocess.run(
        [sys.executable, "-W", "error", *code],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_run_s_is_the_episode_of_seed_s(results):
    env = gym.make(HIDDEN, horizon=300)
    assert results.final_regret("ucb-n").tolist() == [
        by_hand("ucb-n", env, s)[1] for s in (3, 1, 4, 9)
    ]


def test_checkpoints_across_blocks_equal_a_replay():
    options = {"losses": "piecewise", "n_arms": 3000, "horizon": 200}
    curve = fbg_agents.compare(HIDDEN, "ucb1", seeds=1, checkpoints=[1, 43, 44, 130], **options)
    env = gym.make(HIDDEN, oracle_info=True, **options)
    actions, _ = by_engine("ucb1", env, 0)
    env.reset(seed=0)
    regret = np.array([env.step(action)[4]["regret"] for action in actions])
    assert curve.curves("ucb1")[0].tolist() == regret[[0, 42, 43, 129, 199]].tolist()


def test_workers_change_nothing_and_share_no_seed():
    agents = ["ts-n", FollowTheLeader]
    one, two = (fbg_agents.compare(HIDDEN, agents, seeds=8, horizon=200, workers=n) for n in (1, 2))
    assert (one.regret == two.regret).all()
    assert all(len(set(two.final_regret(label))) == 8 for label in two.labels)


@pytest.mark.slow
def test_a_script_without_a_main_guard_can_use_its_own_class(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import fbg_agents\n"
        "class Last(fbg_agents.Agent):\n"
        "    def choose(self, context):\n"
        "        return self.problem.n_arms - 1\n"
        "r = fbg_agents.compare('Hidden', [Last], losses=lambda t, rng: [0, 1], n_arms=2,\n"
        "                       horizon=9, seeds=4, workers=2)\n"
        "print(r.final_regret('Last').tolist())\n"
    )
    assert run_python([str(script)]) == "[9.0, 9.0, 9.0, 9.0]\n"


@pytest.mark.slow
def test_without_the_jit_the_same_code_plays_the_same_runs():
    code = (
        "import fbg_agents; agents = ['exp3-set', 'ucb-n', 'ts-n', 'alpha-elimination']\n"
        "r = fbg_agents.compare('Informed', agents, seeds=1, horizon=30, workers=1)\n"
        "print(r.regret[:, 0, -1].tolist())"
    )
    agents = ["exp3-set", "ucb-n", "ts-n", "alpha-elimination"]
    compiled = fbg_agents.compare(INFORMED, agents, seeds=1, horizon=30).regret[:, 0, -1]
    assert json.loads(run_python(["-c", code], NUMBA_DISABLE_JIT="1")) == compiled.tolist()


def test_importing_the_envs_is_light():
    code = (
        "import sys, gc, fbg_gym; from numba.core.dispatcher import Dispatcher\n"
        "print([m for m in ('torch', 'pandas', 'matplotlib', 'fbg_agents') if m in sys.modules],\n"
        "      [d for d in gc.get_objects() if issubclass(type(d), Dispatcher) and d.signatures])"
    )
    assert run_python(["-c", code]) == "[] []\n"


def test_a_subclass_that_overrides_choose_is_not_bypassed():
    class Stubborn(UCBN):
        def choose(self, context):
            return 2

    assert set(by_engine(Stubborn, gym.make(HIDDEN, horizon=20), 0)[0]) == {2}


@pytest.mark.parametrize(("agent", "losses"), [("ucb-n", "bernoulli"), ("exp3", "piecewise")])
def test_memory_does_not_grow_with_the_horizon(agent, losses):
    peaks = []
    for horizon in (10, 150_000, 1_500_000):  # The first warms up; blocks hold up to 65,536 rounds.
        tracemalloc.start()
        fbg_agents.compare(HIDDEN, [agent], losses=losses, horizon=horizon, seeds=1, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_exp3_set_builds_no_dense_matrix(data):
    graph = read_graph(data / "facebook_combined.txt", directed=False)
    options = {"graph": graph, "horizon": 50, "seeds": 1}
    fbg_agents.compare(INFORMED, ["exp3-set"], graph="cycle:5", horizon=5, seeds=1)
    fbg_agents.compare(INFORMED, ["uniform"], **options)
    tracemalloc.start()
    results = fbg_agents.compare(INFORMED, ["exp3-set"], **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results.problem["n_arms"] == 4039
    assert peak < 4039**2


def test_a_void_guarantee_is_noted():
    pricing = fbg_agents.compare("Pricing", ["ucb-n", "ucb1"], seeds=1, horizon=10)
    assert len(pricing.notes) == 1
    assert pricing.notes[0].startswith("ucb-n: its guarantee is void")
    adaptive = Adaptive(lambda t, actions, rng: [0, 1], n_arms=2)
    assert "react" in str(fbg_agents.compare(HIDDEN, ["exp3"], losses=adaptive, seeds=1, horizon=5))


@pytest.mark.parametrize(
    "name", [*fbg_agents.names(), "ucb-n:c=1", "elp:eta=0.5", "q-ftrl:eta=0.1"]
)
def test_where_theory_finds_an_assumption_unmet_the_results_say_so(name):
    env = gym.make(INFORMED, graph="cliques:6,count=2", losses="bernoulli:gap=0.1", horizon=500)
    game, player = env.unwrapped.game, as_player(name)
    why = fbg_agents.theory.guarantee(player, env)
    if player.refusal(game) is None and isinstance(why, str) and "claimed" not in why:
        assert any("void" in note for note in player.notes(game)), why
    elif not isinstance(why, str):
        assert not player.notes(game)


def test_one_seed_gives_no_interval():
    results = fbg_agents.compare(HIDDEN, ["uniform"], seeds=1)
    assert "needs 2 seeds" in str(results)
    assert np.isnan(results.summary().low.iloc[0])


def test_the_line_and_the_band_come_from_the_same_regrets(results):
    figure = results.plot(bounds={"limit": Bound("c ln t", "asymptotic", np.log)})
    figure.canvas.draw()
    (ax,), row = figure.axes, results.summary().loc["ucb-n"]
    assert ax.lines[0].get_ydata()[1:] == pytest.approx(results.curves("ucb-n").mean(axis=0))
    band = ax.collections[0].get_paths()[0].vertices
    at_end = band[band[:, 0] == 300, 1]
    assert (at_end.min(), at_end.max()) == pytest.approx((row.low, row.high))
    assert ax.get_ylabel() == "Pseudo-regret"
    legend = {text.get_text() for text in ax.get_legend().get_texts()}
    assert legend == {"ucb-n", "=mine $x_$", "limit: c ln t (asymptotic)"}
    plt.close(figure)


def test_the_csv_holds_every_curve_and_no_formula(results, tmp_path):
    results.to_csv(tmp_path / "new" / "regret.csv")
    frame = pd.read_csv(tmp_path / "new" / "regret.csv")
    assert set(frame.agent) == {"ucb-n", "'=mine $x_$"}
    run = frame[(frame.agent == "ucb-n") & (frame.seed == 4)]
    assert run.t.tolist() == results.checkpoints.tolist()
    assert run.regret.tolist() == pytest.approx(results.curves("ucb-n")[2])


def test_results_survive_saving(results, tmp_path):
    results.save(tmp_path / "results")
    loaded = fbg_agents.load_results(tmp_path / "results")
    assert loaded.to_frame().equals(results.to_frame())
    assert (str(loaded), loaded.problem) == (str(results), results.problem)


def test_a_stored_file_of_format_version_1_opens():
    loaded = fbg_agents.load_results(Path(__file__).parent / "fixtures" / "results-v1.npz")
    assert (loaded.labels, loaded.seeds) == (("alpha-elimination", "uniform"), (0, 1))
    assert loaded.checkpoints.tolist() == [10, 20]
    assert loaded.curves("alpha-elimination").tolist() == [[2.5, 5], [2.5, 5]]
    assert "never left phase 1" in loaded.notes[0]


def test_a_damaged_or_newer_file_is_refused(results, tmp_path):
    path = tmp_path / "results.npz"
    results.save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="damaged"):
        fbg_agents.load_results(path)
    np.savez(path, header=json.dumps({"format": "fbg-gym results", "version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        fbg_agents.load_results(path)
