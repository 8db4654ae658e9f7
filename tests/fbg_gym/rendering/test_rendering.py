"""The three render modes, and what each view may show."""

import pickle
import subprocess
import sys
import types

import gymnasium as gym
import numpy as np
import pytest

import fbg_gym  # noqa: F401
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Adaptive, Bernoulli
from fbg_gym.rendering import network
from fbg_gym.rendering.canvas import PLAYED

TABLE = np.random.default_rng(0).random((6, 5)).round(2)
PLAYS = [0, 1, 1, 0, 1, 0]


def make(mode="rgb_array", reveal="informed", **options):
    return gym.make(f"FeedbackGraph-{reveal.title()}-v0", render_mode=mode, **options).unwrapped


def graph_of(*edges, n_arms=5, self_loops="add"):
    return FeedbackGraph.from_edges(n_arms, *zip(*edges, strict=True), self_loops=self_loops)


def frames(env, plays=PLAYS):
    env.reset(seed=0)
    shown = [env.render()]
    for arm in plays:
        env.step(arm)
        shown.append(env.render())
    return shown


def scene_after(env, plays):
    env.reset(seed=0)
    for arm in plays:
        env.step(arm)
    env.running_regret()
    return env.display.scene()


def same(one, other):
    return [np.array_equal(a, b) for a, b in zip(one, other, strict=True)]


def changed(table, arms):
    other = table.copy()
    other[:, arms] = 0
    return other


WIDE = np.random.default_rng(1).random((6, 300))
LOOPLESS = graph_of((0, 2), (1, 2), (2, 0), (2, 1), (2, 3), (2, 4), self_loops="as-given")
TWINS = {
    "unrevealed losses": (
        {"graph": graph_of((0, 2))},
        {"losses": TABLE},
        {"losses": changed(TABLE, [3, 4])},
    ),
    "true means": (
        {"graph": graph_of((0, 2)), "horizon": 6},
        {"losses": Bernoulli([0.5, 0.6, 0.4, 0.9, 0.9])},
        {"losses": Bernoulli([0.5, 0.6, 0.4, 0.1, 0.9])},
    ),
    "the played loss, without a self-loop": (
        {"graph": LOOPLESS},
        {"losses": TABLE},
        {"losses": changed(TABLE, [0, 1])},
    ),
    "hidden edges and loops": (
        {"losses": TABLE, "reveal": "hidden"},
        {"graph": graph_of((0, 2), (2, 3), (3, 4))},
        {"graph": graph_of((0, 2), (0, 0), (1, 1), (4, 1), self_loops="as-given")},
    ),
    "many arms": (
        {"reveal": "hidden"},
        {"graph": graph_of((0, 2), n_arms=300), "losses": WIDE},
        {"graph": graph_of((0, 2), (7, 8), n_arms=300), "losses": changed(WIDE, [9])},
    ),
}


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
@pytest.mark.parametrize("secret", TWINS)
def test_twins_look_the_same_to_the_learner_only(secret, mode):
    shared, *sides = TWINS[secret]
    assert all(same(*(frames(make(mode, **shared, **side)) for side in sides)))
    teachers = (frames(make(mode, view="teacher", **shared, **side)) for side in sides)
    assert not any(same(*teachers)[1:])


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_an_uninformed_graph_appears_only_after_its_round(mode):
    first = graph_of((0, 2))
    plain = graph_of((3, 4))
    other = graph_of((2, 4))
    pair = (make(mode, "uninformed", graph=[first, g], losses=TABLE[:2]) for g in (plain, other))
    assert same(*(frames(env, [0, 0]) for env in pair)) == [True, True, False]
    pair = (make(mode, "uninformed", graph=g, losses=TABLE) for g in (plain, other))
    assert same(*(frames(env, [0]) for env in pair)) == [True, False]


def test_text_of_a_round_worked_by_hand():
    table = [[0.5, 0.25, 1.0], [0.75, 0.5, 0.0]]
    graph = FeedbackGraph([[1, 1, 0], [0, 1, 0], [0, 0, 1]], labels=["a", "b", "c"])
    assert frames(make("ansi", graph=graph, losses=table), [0, 1])[-1].splitlines() == [
        "Round 2 of 2: played b (arm 1), lost 0.50, saw 1 of 3 (learner's view, informed mode)",
        "   arm  name  loss  mean seen  seen  played  reveals",
        "     0     a     -       0.50     1       1  0-1",
        ">    1     b  0.50       0.38     2       1  1",
        "     2     c     -          -     0       0  2",
        "Estimated regret: 0.25",
    ]


def test_a_name_cannot_steer_the_terminal():
    graph = FeedbackGraph(np.eye(2), labels=["\x1b[32mAda", "Bo\nb"])
    text = frames(make("ansi", graph=graph, horizon=2), [0])[-1]
    assert "\x1b" not in text and r"played \x1b[32mAda (arm 0)" in text and "Bo b" in text


def test_informed_text_shows_the_coming_graph():
    env = make("ansi", graph=[graph_of((0, 2)), graph_of((0, 4))], losses=TABLE[:2])
    before, after = (text.splitlines()[2] for text in frames(env, [1]))
    assert before.endswith("0 2") and after.endswith("0 4")


@pytest.mark.parametrize("cost", [0, 0.5])
def test_the_estimate_is_the_regret_under_full_information(cost):
    rng = np.random.default_rng(2)
    table = rng.random((5000, 4))
    plays = rng.integers(4, size=5000)
    paid = table[np.arange(5000), plays] + cost * (np.diff(plays, prepend=-1) != 0)
    regret = np.append(0, paid.cumsum() - table.cumsum(axis=0).min(axis=1))
    for options in ({}, {"oracle_info": True}, {"view": "teacher"}):
        env = make(graph="complete", losses=table, switching_cost=cost, **options)
        scene = scene_after(env, plays)
        rounds, values = np.array(scene.curve).T
        assert rounds[-1] == 5000 and 10 < len(rounds) < 1000
        assert values == pytest.approx(regret[rounds.astype(int)], abs=1e-3)
        assert (scene.regret_name == "estimated regret") == (not options)


def test_the_layout_keeps_still_and_the_played_arm_is_ringed():
    for options in ({"graph": "florentine"}, {"graph": "erdos-renyi:8,p=0.3"}):
        env = make(**options)
        spots = [network.positions(scene_after(env, PLAYS[:t])) for t in range(4)]
        assert all(np.array_equal(spots[0], later) for later in spots)
    top, bottom = frames(make(graph="bandit:4"), [0, 2])[1:]
    for frame, rows in ((top, slice(40, 130)), (bottom, slice(340, 430))):
        ringed = (frame[:430, :460] == tuple(bytes.fromhex(PLAYED[1:]))).all(axis=2)
        assert ringed[rows].sum() == ringed.sum() > 100


def test_rendering_changes_nothing():
    def run(mode):
        losses = Adaptive(lambda t, arms, rng: rng.random(4), n_arms=4)
        graph = lambda t, rng: rng.integers(2, size=(4, 4))  # noqa: E731
        env = make(mode, "hidden", graph=graph, losses=losses, horizon=6, view="teacher")
        env.reset(seed=0)
        return [(env.render() is None, *env.step(arm))[2::3] for arm in PLAYS], env

    plain, _ = run(None)
    rendered, env = run("ansi")
    assert plain == rendered
    assert not np.isnan(env.display.scene().losses).any()


@pytest.mark.parametrize("n_arms", [1, 120, 121, 50_000])
def test_any_size_gives_one_frame_size_and_short_text(n_arms):
    options = {"graph": f"star:{n_arms}", "graph_in_obs": False, "view": "teacher"}
    frame = frames(make(**options), [0])[-1]
    assert frame.shape == (480, 800, 3) and frame.dtype == np.uint8
    lines = frames(make("ansi", **options), [0])[-1].splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 110


def test_a_copy_renders_the_same_and_reset_forgets():
    env = make(losses=TABLE)
    first = frames(env)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).render(), first[-1])
    assert all(same(first, frames(env)))


def test_human_mode_prints_where_there_is_no_screen(capsys, monkeypatch):
    monkeypatch.setattr("matplotlib.pyplot.get_backend", lambda: "agg")
    env = make("human", losses=TABLE)
    env.reset(seed=0)
    env.step(3)
    printed = capsys.readouterr().out
    assert "Before round 1" in printed and "played arm 3" in printed
    assert env.render() is None
    env.close()


def test_human_mode_updates_one_output_in_a_notebook(monkeypatch):
    shown = []

    def display(image, display_id):
        shown.append("new")
        return types.SimpleNamespace(update=lambda image: shown.append(image.size))

    ipython = types.SimpleNamespace(
        get_ipython=lambda: types.SimpleNamespace(kernel=None),
        display=types.SimpleNamespace(display=display),
    )
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    env = make("human", losses=TABLE)
    env.reset(seed=0)
    env.step(0)
    assert shown == ["new", (800, 480)]
    pickle.dumps(env)


def test_nothing_is_loaded_before_the_first_frame():
    script = """if True:
        import sys, gymnasium, fbg_gym
        env = gymnasium.make("FeedbackGraph-Bandit-v0", render_mode="rgb_array")
        env.reset(seed=0), env.step(0)
        assert not {"PIL", "matplotlib"} & set(sys.modules)
        env.render()
        assert "matplotlib" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_mistakes_are_explained():
    with pytest.raises(InputError, match="Did you mean 'teacher'"):
        make(view="techer")
    with pytest.raises(gym.error.ResetNeeded, match="before render"):
        make().render()


def test_the_settings_add_their_own_feedback():
    def text(name, **options):
        env = gym.make(f"FeedbackGraph-{name}-v0", render_mode="ansi", **options).unwrapped
        obs = (env.reset(seed=0), env.step(0))[1][0]
        return obs, env.render().splitlines()

    obs, lines = text("Noisy", weights=0.5, n_arms=3)
    assert f"~{obs['readings'][2]:.2f}" in lines[4]
    obs, lines = text("Sleeping")
    assert ["asleep" not in line for line in lines[2:12]] == obs["awake"].astype(bool).tolist()
    obs, lines = text("Combinations")
    assert lines[-2].startswith("Base arms:") and lines[-2].count("=") == obs["read"].sum()
