"""Metrics, against identities and against the env played by hand."""

import dataclasses

import numpy as np
import pytest

import fbg_agents
from fbg_agents.engine.outcomes import Replay
from fbg_agents.engine.recorders import BatchRecorder, Recorder, with_metrics
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import as_players
from fbg_gym import InputError
from fbg_gym.envs.registry import problem_ids
from fbg_gym.game import Episode
from fbg_gym.losses import Adaptive, Piecewise
from fbg_gym.losses.regret import Ledger, Measure

ENV, MDP = "FeedbackGraph-Uninformed-v0", "FeedbackGraph-TabularMDP-v0"
MEANS = np.array([[0.2, 0.5, 0.9], [0.8, 0.3, 0.6]])


def played(agent, metrics, env=ENV, seed=3, checkpoints=7, **options):
    (player,) = as_players([agent]).values()
    task = with_metrics(Task.create(env, options, checkpoints), metrics, [player])
    return task, player.play(task, [seed], lambda rounds: None)[0]


class Counting(fbg_agents.Agent):
    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.seen = np.zeros(problem.n_arms)
        self.rounds = 0

    def choose(self, context):
        return self.rng.integers(self.problem.n_arms)

    def update(self, feedback):
        self.seen[feedback.arms] += 1
        self.rounds += 1

    def metrics(self):
        return {"seen": self.seen, "rounds": self.rounds}


def test_identities_on_a_fixed_graph_with_constant_means():
    names = ["pulls", "observations", "means", "dynamic-regret"]
    task, run = played("ucb-n", names, graph="cycle", n_arms=6, horizon=70_000)
    pulls = run.metrics["pulls"]
    means = run.metrics["means"]
    assert pulls @ (means - means.min()) == pytest.approx(run.regret[-1])
    assert np.array_equal(run.metrics["observations"], pulls @ task.game.graphs.constant.to_numpy())
    assert np.array_equal(run.metrics["dynamic-regret"], run.regret)


def test_dynamic_regret_is_pseudo_regret_when_the_segments_agree():
    _, run = played("ucb-n", [], losses=Piecewise(MEANS[[0, 0]]), horizon=500)
    np.testing.assert_allclose(run.metrics["dynamic-regret"], run.regret)


@pytest.mark.parametrize("cost", [0, 0.5])
def test_changing_means_bring_dynamic_regret_unasked(cost):
    task, run = played(
        "ucb-n", "actions", losses=Piecewise(MEANS), horizon=100, switching_cost=cost
    )
    arms = run.metrics["actions"]
    means = MEANS.repeat(50, axis=0)
    fees = cost * (np.diff(arms, prepend=-1) != 0)
    expected = np.cumsum(means[np.arange(100), arms] - means.min(axis=1) + fees)
    np.testing.assert_allclose(run.metrics["dynamic-regret"], expected[task.checkpoints - 1])
    fixed = np.cumsum(means[np.arange(100), arms] + fees) - means.cumsum(axis=0).min(axis=1)
    np.testing.assert_allclose(run.regret, fixed[task.checkpoints - 1], atol=1e-12)

    _, run = played("exp3", ["dynamic-regret", "loss"], losses=means, switching_cost=cost)
    best = means.min(axis=1).cumsum()[task.checkpoints - 1]
    np.testing.assert_allclose(run.metrics["dynamic-regret"], run.metrics["loss"] - best, atol=1e-5)


def spiteful(t, actions, rng):
    return np.where(np.arange(3) == (actions[-1] if t > 1 else 0), 1, rng.random(3))


PROBLEMS = {
    "fixed": (ENV, {"graph": "star"}),
    "redrawn": (ENV, {"graph": "erdos-renyi:p=0.3,redraw=round"}),
    "cycled": (ENV, {"graph": lambda t, rng: np.eye(3)[[t % 3] * 3], "n_arms": 3}),
    "adaptive": (ENV, {"losses": Adaptive(spiteful, n_arms=3)}),
    "oblivious": (ENV, {"losses": lambda t, rng: rng.random(3), "n_arms": 3, "switching_cost": 1}),
    "changing": (ENV, {"losses": Piecewise(MEANS)}),
    "switching": ("FeedbackGraph-Switching-v0", {}),
    "sleeping": ("FeedbackGraph-Sleeping-v0", {}),
    "sleeping and switching": ("FeedbackGraph-Sleeping-v0", {"switching_cost": 0.5}),
    "graph function and switching": (
        ENV,
        {"graph": lambda t, rng: np.eye(3)[[t % 3] * 3], "n_arms": 3, "switching_cost": 0.5},
    ),
}


@pytest.mark.parametrize(("env", "options"), PROBLEMS.values(), ids=PROBLEMS)
def test_loss_and_observations_are_those_of_the_env(env, options):
    names = ["loss", "observations", "actions", "dynamic-regret", "seen", "rounds"]
    task, run = played(Counting, names, env, horizon=60, **options)
    env = task.make_env()
    env.reset(seed=3)
    rewards = [env.step(arm)[1] for arm in run.metrics["actions"].tolist()]
    np.testing.assert_allclose(run.metrics["loss"], -np.cumsum(rewards)[task.checkpoints - 1])
    assert np.array_equal(run.metrics["observations"], run.metrics["seen"][-1])
    assert np.array_equal(run.metrics["rounds"], task.checkpoints)

    batch = BatchRecorder(task, [3])
    for arm in run.metrics["actions"]:
        batch.step([arm])
    (followed,) = batch.finish([run._replace(metrics={})])
    assert list(followed.metrics) == names[:4]
    for name, values in followed.metrics.items():
        np.testing.assert_allclose(values, run.metrics[name])


@pytest.mark.slow
@pytest.mark.parametrize("env_id", problem_ids())
def test_a_replay_in_blocks_gives_what_the_rounds_give(env_id):
    game = Task.create(env_id, {"horizon": 40}).game
    if not isinstance(episode := game.run(1), Episode):
        pytest.skip("its feedback is not by arm")
    arms = np.random.default_rng(0).integers(game.n_arms, size=40)
    rounds = [episode.play(arm) for arm in arms.tolist()]
    replay = Replay(game.run(1))
    paid = []
    seen = np.zeros(game.n_arms, int)
    for block in np.split(arms, [1, 17]):
        replay.follow(block)
        paid += replay.paid().tolist()
        seen += replay.seen()
    assert paid == pytest.approx([loss for _, loss in rounds], abs=1e-12)
    revealed = np.concatenate([feedback.arms for feedback, _ in rounds])
    assert seen.tolist() == np.bincount(revealed, minlength=game.n_arms).tolist()


def test_the_loss_of_a_function_is_right_across_its_blocks():
    def losses(t, rng):
        return np.array([t % 2, t % 3 == 0, 0.5])

    task, run = played("uniform", ["loss", "actions"], losses=losses, n_arms=3, horizon=9000)
    paid = [losses(t, None)[arm] for t, arm in enumerate(run.metrics["actions"], 1)]
    np.testing.assert_allclose(run.metrics["loss"], np.cumsum(paid)[task.checkpoints - 1])


def test_a_replay_that_nobody_scores_keeps_no_rounds():
    game = Task.create(ENV, {"losses": lambda t, rng: rng.random(3), "n_arms": 3}).game
    replay = Replay(game.run(0), is_scored=False)
    replay.follow(np.zeros(50, np.int64))
    assert sum(map(len, replay.episode.losses._unscored)) == 0


def test_recording_changes_no_run():
    _, plain = played("exp3-set", [], horizon=300)
    _, run = played("exp3-set", ["probabilities", "loss", "seconds"], horizon=300)
    assert np.array_equal(plain.regret, run.regret) and not plain.metrics
    np.testing.assert_allclose(run.metrics["probabilities"].sum(axis=1), 1)
    assert len(np.unique(run.metrics["probabilities"][:, 0])) == 7
    assert 0 < run.metrics["seconds"] < 60


class Stopping(Ledger):
    kind = "rounds"
    rounds = 0
    answer = None

    def add(self, actions):
        self.rounds = self.rounds + len(actions)
        self.answer = actions[-1] - 3
        return np.arange(self.rounds - len(actions), self.rounds) + 1.0

    def measures(self):
        return {"correct": Measure(lambda: self.answer == 1, shown=True)}


def test_a_run_may_end_early_with_metrics_of_its_setting():
    task = Task.create(ENV, {"losses": "bernoulli:1,1,1", "horizon": 8}, 4)
    task = dataclasses.replace(task, metrics=("pulls", "actions", "loss", "observations", "own"))
    episode = task.game.run(0)
    episode.ledger = Stopping()
    actions = np.array([2, 2, 4])
    recorder = Recorder(task, 0, episode)
    recorder.add(actions, episode.ledger.add(actions), lambda: {"own": 5})
    run = recorder.finish(report=lambda: {"own": 6})
    assert run.regret.tolist() == [2, 3, 3, 3]
    assert run.metrics["loss"].tolist() == [2, 2, 2, 2]
    assert run.metrics["pulls"].tolist() == [0, 0, 2]
    assert run.metrics["own"].tolist() == [5, 6, 6, 6]
    assert run.metrics["actions"].tolist() == [2, 2, 4, -1, -1, -1, -1, -1]
    assert run.metrics["correct"]


def test_mdp_agents_are_measured_too():
    class Episodes(fbg_agents.mdp.MDPAgent):
        def plan(self, episode):
            self.episode = episode
            return np.ones((self.problem.episode_length, self.problem.n_states), int)

        def metrics(self):
            return {"episode": self.episode}

    task, run = played(Episodes, ["episode", "pulls", "loss"], MDP, episodes=9)
    length = task.game.problem.episode_length
    assert np.array_equal(run.metrics["episode"], -(-task.checkpoints // length))
    assert run.metrics["pulls"][1] == 9 * length
    env = task.make_env()
    env.reset(seed=3)
    assert run.metrics["loss"][-1] == pytest.approx(-sum(env.step(1)[1] for _ in range(9 * length)))
    assert np.array_equal(run.regret, played(Episodes, [], MDP, episodes=9)[1].regret)


@pytest.mark.parametrize(
    ("metrics", "options", "message"),
    [
        (["pull"], {}, "Unknown metric 'pull'. Did you mean 'pulls'"),
        (["probabilities"], {}, "None of these agents has the metric 'probabilities'"),
        (["means"], {"losses": "piecewise"}, "no metric 'means': its losses have no constant"),
        (["actions"], {"horizon": 10**9}, "1,000,000,000 numbers; the limit"),
        ([3], {}, r"list of names, such as \['pulls'\], got \[3\]"),
    ],
)
def test_bad_metrics_are_refused_before_play(metrics, options, message):
    with pytest.raises(InputError, match=message):
        played("ucb-n", metrics, **options)


@pytest.mark.parametrize(
    ("report", "message"),
    [
        (lambda self: {"x": "high"}, "'x' must be a number"),
        (lambda self: {"x": np.ones(self.rounds)}, "'x' changed its shape"),
        (lambda self: 3, "must return a dict"),
    ],
)
def test_bad_reports_are_named(report, message):
    with pytest.raises(InputError, match=message):
        played(type("Bad", (Counting,), {"metrics": report}), ["x"], horizon=20)
