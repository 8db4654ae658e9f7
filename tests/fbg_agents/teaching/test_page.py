"""The page to play and to replay, in headless Chromium."""

import contextlib
import re
import shutil

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
import students
from fbg_agents.cli import main
from fbg_agents.engine.task import Task
from fbg_agents.teaching import game_page, record
from fbg_agents.teaching.page.outcomes import outcome_table
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Adaptive

pytestmark = pytest.mark.slow
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 800}}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Optimist(students.LossUCB):
    def intervals(self, t):
        means = self.total / self.n.clip(1)
        width = np.where(self.n > 0, np.sqrt(2 * np.log(t) / self.n.clip(1)), np.inf)
        return means - width, means + width


class Cycler(fbg_agents.Agent):
    def choose(self, context):
        arms = np.arange(self.problem.n_arms) if context.awake is None else context.awake
        self.probabilities = np.eye(self.problem.n_arms)[arms[context.t % len(arms)]]
        return self.probabilities.argmax()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield launched
        launched.close()


@contextlib.contextmanager
def opened(browser, path, device=LAPTOP):
    """The page, which must make no request but for its own file, and must log nothing."""
    trouble = []
    with browser.new_context(offline=True, **device) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("request", lambda asked: asked.url == path.as_uri() or trouble.append(asked.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.goto(path.as_uri())
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
    assert not trouble


def scores(page):
    names = page.locator("#ranking .player").all_text_contents()
    values = page.locator("#ranking .score").all_text_contents()
    return dict(zip(names, map(float, values), strict=True))


def shown_losses(page):
    """The losses on the board, by arm."""
    labels = page.locator(".node").evaluate_all("nodes => nodes.map(node => node.ariaLabel)")
    found = [re.search(r"lost ([-\d.]+)", label) for label in labels]
    return {arm: float(loss[1]) for arm, loss in enumerate(found) if loss}


def lines_of(graph):
    edges = graph.to_numpy() > 0
    return np.triu(edges | edges.T, 1).sum()


@pytest.mark.parametrize("device", [PHONE, LAPTOP], ids=["phone", "laptop"])
@pytest.mark.parametrize("mode", ["informed", "uninformed", "hidden"])
def test_a_whole_game_is_the_envs(browser, tmp_path, mode, device):
    options = {"graph": "erdos-renyi:7,p=0.3", "losses": "beta", "horizon": 6}
    rivals = [Optimist, Cycler]
    path = game_page(mode, tmp_path / "game.html", agents=rivals, seed=4, **options)
    env = gym.make(f"FeedbackGraph-{mode.title()}-v0", **options).unwrapped
    env.reset(seed=4)
    with opened(browser, path, device) as page:
        for arm in (0, 3, 3, 6, 1, 2):
            graph = env.disclosed_graph
            assert page.locator("#edges line").count() == (0 if graph is None else lines_of(graph))
            assert page.locator("#arms .truth").count() == 0
            node = page.locator(f".node[data-arm='{arm}']")
            node.tap() if device is PHONE else node.click()
            env.step(arm)
            revealed = dict(zip(env.feedback.arms, env.feedback.losses, strict=True))
            assert shown_losses(page) == pytest.approx(revealed, abs=0.006)
        results = fbg_agents.compare(mode, rivals, seeds=[4], workers=1, **options)
        expected = {"You": env.running_regret(), **results.summary()["mean"]}
        assert scores(page) == pytest.approx(expected, abs=0.006)
        assert page.evaluate("finalRegret(state.yours)") == pytest.approx(expected["You"])

        page.get_by_role("button", name="Optimist").click()
        page.locator("#slider").fill("2")
        assert page.inner_text("#round") == "Optimist, after round 2"
        assert page.locator("#arms .interval").count() == page.locator("#arms .truth").count() == 7
        page.get_by_role("button", name="Cycler").click()
        page.locator("#slider").fill("2")
        page.get_by_role("button", name="Step forward").click()
        assert "100%" in page.locator("#arms tr").nth(4).inner_text()

        page.get_by_role("button", name="New game").click()
        assert page.inner_text("#round") == "Round 1 of 6"
        assert "seed 5" in page.inner_text("#subtitle")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Sleeping", {"switching_cost": 0.3}),
        ("Informed", {"losses": np.random.default_rng(0).random((8, 4))}),
        ("Gaussian", {}),
        ("AppleTasting", {}),
    ],
)
def test_other_rules_by_keyboard_and_stopping_early(browser, tmp_path, name, options):
    env = gym.make(f"FeedbackGraph-{name}-v0", horizon=8, **options)
    path = game_page(env, tmp_path / "game.html", agents=[Cycler], seed=1)
    env = env.unwrapped
    env.reset(seed=1)
    with opened(browser, path) as page:
        for t in range(5):
            awake = env.episode.context().awake
            arms = np.arange(env.game.n_arms) if awake is None else awake
            for asleep in np.setdiff1d(np.arange(env.game.n_arms), arms)[:1]:
                page.keyboard.press(str(asleep))
                assert "asleep" in page.inner_text("#message")
            arm = arms[t // 2 % len(arms)]
            if t % 2:
                page.keyboard.press(str(arm))
            else:
                page.locator(f".node[data-arm='{arm}']").press("Enter")
            env.step(arm)
        page.get_by_role("button", name="Stop here").press("Enter")
        assert scores(page)["You"] == pytest.approx(env.running_regret(), abs=0.006)
        page.keyboard.press("ArrowLeft")
        assert page.inner_text("#round") == "You, after round 4"


def test_names_stay_text_also_inside_a_notebook(browser, tmp_path):
    names = ["</script><script>alert(1)</script>", '<!-- "$data" &amp;', "<img src=x>\u2028"]
    graph = FeedbackGraph(np.ones((3, 3)), labels=names)
    agents = {names[0]: Cycler}
    path = game_page("informed", tmp_path / "a.html", agents=agents, graph=graph, horizon=1)
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{path._repr_html_()}', encoding="utf-8")
    with opened(browser, notebook) as page:
        inside = page.frame_locator("iframe")
        inside.locator(".node").first.click()
        rows = inside.locator("td.name").all_text_contents()
        assert rows == [f"{arm} {name.strip()}" for arm, name in enumerate(names)]
        assert names[0] in inside.locator("#ranking .player").all_text_contents()
    assert path.parent._repr_html_() is None


def test_a_recording_steps_through_the_run_of_compare(browser, tmp_path):
    path = record("star", Optimist, tmp_path / "run.html", seed=3, horizon=40, frames=4, fps=50)
    assert '"means":null' in path.read_text("utf-8")  # The learner's view holds no truth.
    record("star", Optimist, path, seed=3, horizon=40, frames=4, fps=50, view="teacher")
    results = fbg_agents.compare("star", [Optimist], seeds=[3], horizon=40, workers=1)
    with opened(browser, path, PHONE) as page:
        page.get_by_role("button", name="Play").tap()
        page.get_by_text("Optimist, after round 40").wait_for()
        regret = results.final_regret("Optimist")[0]
        assert page.inner_text("#curve-title") == f"Pseudo-regret: {regret:.2f}"
        assert not page.is_visible("#new-game")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("star --n-arms 51", "room for 50 arms"),
        ("star --horizon 201", "up to 200 rounds"),
        ("inventory", "has states"),
        ("identification", "name the best arm"),
        ("hidden --agents exp3-set", "cannot play"),
        ("star -o path=1", "no option of an env"),
    ],
)
def test_what_a_page_cannot_hold_is_refused(tmp_path, capsys, arguments, words):
    assert main(["play", *arguments.split(), "--html", str(tmp_path / "a.html")]) == 2
    assert words in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_losses_that_react_are_refused_whether_or_not_they_say_so(tmp_path):
    losses = Adaptive(lambda t, arms, rng: np.eye(3)[arms[-1] if len(arms) else 0], n_arms=3)
    with pytest.raises(InputError, match="losses react"):
        game_page("hidden", tmp_path / "a.html", losses=losses)
    with pytest.raises(InputError, match="depends on the arms played earlier"):
        outcome_table(Task.create("hidden", {"losses": losses}).game, seed=0, rounds=20)
