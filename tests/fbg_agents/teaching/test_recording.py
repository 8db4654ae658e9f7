"""GIFs and stills."""

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import fbg_agents
from fbg_agents.engine.task import Task
from fbg_agents.teaching import picture, record, snapshots
from fbg_gym.errors import InputError
from fbg_gym.rendering import frames
from fbg_gym.rendering.text import as_text

STAR = "FeedbackGraph-Star-v0"


class Cycler(fbg_agents.Agent):
    def choose(self, context):
        self.probabilities = np.eye(self.problem.n_arms)[context.t % self.problem.n_arms]
        return self.probabilities.argmax()


def drifting():
    """A user's losses with a state of their own."""
    level = np.zeros(4)

    def losses(t, rng):
        level[:] = (level + rng.random(4)) % 1
        return level.copy()

    return losses


@pytest.fixture
def drawn(monkeypatch):
    """The scene, the probabilities and the intervals of each frame."""
    calls, draw = [], frames.as_frame
    monkeypatch.setattr(frames, "as_frame", lambda *given: calls.append(given) or draw(*given))
    return calls


def test_a_gif_replays_the_run_of_compare(tmp_path, drawn):
    path = record(
        STAR, "exp3-set", tmp_path / "a.gif", seed=3, frames=4, horizon=40, view="teacher"
    )
    with Image.open(path) as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (5, (800, 480), 250)
        assert gif.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert [scene.t for scene, _, _ in drawn] == [0, 10, 20, 30, 40]
    results = fbg_agents.compare(STAR, "exp3-set", seeds=[3], horizon=40, workers=1)
    scene, probabilities, intervals = drawn[-1]
    assert scene.curve[-1][1] == pytest.approx(results.final_regret("exp3-set")[0])
    assert probabilities.sum() == pytest.approx(1) and np.ptp(probabilities) > 0.01
    assert intervals is None


def test_a_frame_shows_what_decides_the_next_choice(tmp_path, drawn):
    record(gym.make(STAR, horizon=3), Cycler, tmp_path / "a.gif")
    assert [(scene.arm, chances.argmax()) for scene, chances, _ in drawn[:3]] == [
        (None, 1),
        (1, 2),
        (2, 3),
    ]


@pytest.mark.slow
def test_a_model_is_recorded_through_its_own_observation(drawn):
    model = fbg_agents.from_policy(lambda obs: np.ones(len(obs), int), observation="ranked")
    picture(STAR, model, t=30, horizon=30, view="teacher")
    results = fbg_agents.compare(STAR, [model], seeds=[0], horizon=30, workers=1)
    assert drawn[0][0].curve[-1][1] == pytest.approx(results.regret[0, 0, -1])
    assert np.count_nonzero(drawn[0][0].plays) > 1  # Slot 1 is not arm 1.


def test_intervals_are_drawn(drawn):
    class Bounded(fbg_agents.Agent):
        def choose(self, context):
            return 0

        def intervals(self, t):
            return np.full(10, 1 / t), np.full(10, np.inf)

    image = np.asarray(picture(STAR, Bounded, t=3))
    assert drawn[0][2][0][0] == 1 / 4 and drawn[0][0].view == "learner"
    assert (image == (0x00, 0x87, 0x6C)).all(axis=2).sum() > 300


def test_the_default_picture_is_a_telling_round(drawn):
    picture(STAR)
    assert drawn[0][0].view == "teacher" and len(drawn[0][0].revealed) == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "agent", "options"),
    [
        ("informed", "ucb-n", {"view": "teacher"}),
        ("switching", Cycler, {"oracle_info": True}),
        ("revealing-action", Cycler, {}),
        ("sleeping", "ucb-n", {}),
        ("hidden", "ucb-n", {"losses": drifting(), "n_arms": 4}),
    ],
)
def test_skipping_rounds_in_the_engine_changes_no_frame(monkeypatch, env, agent, options):
    task = Task.create(env, {"horizon": 300, **options})
    rounds = [0, 1, 2, 4, 150, 300]
    stepped = list(snapshots.snapshots(task, agent, 2, rounds))
    monkeypatch.setattr(snapshots, "WORTH_COMPILING", 0)
    monkeypatch.setattr(snapshots, "step_through", None)
    for one, other in zip(stepped, snapshots.snapshots(task, agent, 2, rounds), strict=True):
        assert as_text(one.scene) == as_text(other.scene)
        assert one.scene.curve[-1] == pytest.approx(other.scene.curve[-1])
        np.testing.assert_equal(tuple(one)[1:], tuple(other)[1:])


def test_mistakes_leave_no_file(tmp_path):
    class Wrong(Cycler):
        def intervals(self, t):
            return 0, 1

    for words, agent, name in (
        (r"must end in \.gif or \.html", Cycler, "a.mp4"),
        ("hedge cannot play", "hedge", "a.gif"),
        (r"intervals\(t\) must have the shape", Wrong, "a.gif"),
    ):
        with pytest.raises(InputError, match=words):
            record(STAR, agent, tmp_path / name, horizon=3)
    assert not list(tmp_path.iterdir())
