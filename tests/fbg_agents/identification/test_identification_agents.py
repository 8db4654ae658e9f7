"""The agents that name the best arm, and what the rest of the package makes of their runs."""

import math

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import fbg_agents
from fbg_agents.experiments.defaults import default_agents
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.identification import TaSFG
from fbg_agents.identification.instances import INSTANCES
from fbg_gym import InputError
from fbg_gym.graphs import ProbabilisticGraph
from fbg_gym.losses import Table
from support import by_engine, by_hand

ENV, AGENTS = "FeedbackGraph-Identification-v0", ["tas-fg", "dominating-elimination"]


def play(agent, seeds, metrics=(), **options):
    return fbg_agents.compare(
        ENV, {"it": agent}, seeds=seeds, metrics=metrics, workers=1, env_kwargs=options
    )


def paper(name, known=False):
    G, means = INSTANCES[name](5)
    return {"graph": ProbabilisticGraph(G, known), "means": means, "delta": math.exp(-7)}


def radius(n, k, delta):
    return math.sqrt((1 + n) * math.log((1 + n) * k**2 / delta**2) / 4) / n


def test_without_noise_each_rule_stops_where_its_formula_says():
    def stops(agent):
        results = play(agent, 1, graph="complete", losses="bernoulli:1,0,1", delta=0.001)
        assert results.metric("correct", "it").all()
        return results.metric("stopping-time", "it")[0]

    ns = range(1, 100)
    pair = next(n for n in ns if n**2 / (1 + n) >= math.log(2 / 0.001) + math.log(1 + n))
    apart = next(n for n in ns if 2 * radius(n, 3, 0.001) < 1)
    assert stops("tas-fg") == pair < apart
    assert stops("tas-fg:stopping=radius") == stops("dominating-elimination") == apart


def test_a_table_gets_the_radius_rule_and_risky_options_get_a_note():
    options = {"graph": "bandit", "losses": Table([[0, 1], [0, 0], [1, 1]], order="iid")}
    usual, radii, pair, published = (
        play(f"tas-fg{option}", 3, **options)
        for option in ("", ":stopping=radius", ":stopping=pair", ":stopping=published")
    )
    assert np.array_equal(usual.regret, radii.regret)
    assert ["void" in str(each) for each in (usual, pair, published)] == [False, True, True]


def test_with_self_loops_only_it_is_successive_elimination():
    env = gym.make(ENV, graph="bandit", losses="bernoulli:0,1,0.5").unwrapped
    actions, _ = by_engine("dominating-elimination", env, 0)
    rows = env.game.run(0).losses.rows(1, len(actions))
    active = {0, 1, 2}
    n = [0] * 3
    sums = [0] * 3
    for arm, row in zip(actions[:-1], rows, strict=False):
        assert len(active) > 1 and arm in active and n[arm] == min(n[v] for v in active)
        n[arm] = n[arm] + 1
        sums[arm] = sums[arm] + row[arm]
        if min(n):
            top = min(sums[v] / n[v] + radius(n[v], 3, 0.05) for v in active)
            active = {v for v in active if sums[v] / n[v] - radius(n[v], 3, 0.05) <= top}
    assert active == {0} == {actions[-1] - 3}


@pytest.mark.parametrize("agent", AGENTS)
def test_it_pays_for_a_bad_arm_that_reveals_all(agent):
    results = play(agent, 5, ["pulls"], graph="star", losses="bernoulli:1,0.5,0.4,0.5,0.5")
    pulls = results.metric("pulls", "it").sum(axis=0)
    assert pulls[0] > 0.8 * pulls.sum()


@pytest.mark.parametrize("agent", [*AGENTS, "tas-fg:sampling=heuristic"])
@pytest.mark.parametrize("losses", [{"means": [0, 1, 1], "sigma": 3}, {"losses": "correlated"}])
def test_it_keeps_its_error_rate(agent, losses):
    results = play(agent, 200, ["wrong"], graph="bandit:3", delta=0.1, horizon=3000, **losses)
    assert results.metric("wrong", "it").mean() <= 0.1
    assert results.metric("correct", "it").mean() > 0.5


@pytest.mark.parametrize(
    ("sampling", "published"),
    [("exact", [2120, 1448, 2377, 3105]), ("heuristic", [2924, 2291, 6320, 3826])],
)
def test_the_published_stopping_times(sampling, published):
    agent = TaSFG(sampling=sampling, stopping="published")
    means = [play(agent, 200, **paper(i)).metric("stopping-time", "it").mean() for i in INSTANCES]
    assert means == pytest.approx(published, rel=0.15)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_step_loop_ends_as_the_engine_does(agent):
    for options in ({}, paper("Star", known=agent != "tas-fg") | {"delta": 0.3}):
        env = gym.make(ENV, **options)
        actions, cost = by_hand(agent, env, 1)
        assert (actions, cost) == by_engine(agent, env, 1)
        assert actions[-1] >= env.unwrapped.game.n_arms and cost == len(actions) - 1


class Hasty(fbg_agents.Agent):
    """Plays arm 0 three times, and names arm 1."""

    settings = ("identification",)

    def reset(self, problem, rng):
        self.t = 0

    def choose(self, context):
        self.t = context.t
        return 0

    def answer(self):
        return 1 if self.t == 3 else None


def hasty(observations):
    return np.where(observations["progress"][:, 0] > 0.125, 4, 0)


@pytest.mark.parametrize("agent", [Hasty, fbg_agents.from_policy(hasty, observation="round")])
def test_every_metric_of_a_run_that_ends_early(agent, tmp_path):
    metrics = ["loss", "pulls", "observations", "means", "actions", "wrong"]
    play(agent, 12, metrics, graph="star:3", horizon=20).save(tmp_path / "runs.npz")
    results = fbg_agents.load_results(tmp_path / "runs.npz")
    got = {name: results.metric(name, "it") for name in results.metrics}
    right = got["means"].argmin(axis=1) == 1
    assert 0 < right.sum() < 12
    assert (got["correct"] == right).all() and (got["wrong"] == ~right).all()
    assert (got["stopping-time"] == 3).all() and not got["capped"].any()
    assert (got["pulls"] == [3, 0, 0]).all() and (got["observations"] == 3).all()
    assert (got["actions"] == [0, 0, 0, 4] + [-1] * 16).all()
    assert got["loss"][:, -1] == pytest.approx(-0.85 * right)
    assert (results.final_regret("it") == np.where(right, 3, 20)).all()


def test_capped_runs_are_reported_apart():
    row = play("tas-fg", 4, ["wrong"], horizon=30).summary().loc["it"]
    names = "stopping-time", "correct", "wrong", "capped"
    assert [row[f"{name}_mean"] for name in names] == [30, 0, 0, 1]


def test_who_plays():
    assert default_agents(ENV, {}) == AGENTS
    with pytest.raises(InputError, match="never stops to name the best arm"):
        play("ucb-n", 1)
    with pytest.raises(InputError, match=r"told one graph.*Agents that fit: tas-fg\.$"):
        play("dominating-elimination", 1, **paper("Ring"))
    game = gym.make(ENV).unwrapped.game
    assert as_player("mini-batch").refusal(game)
    assert not as_player("mini-batch:agent=tas-fg").refusal(game)


def test_check_agent_tells_a_guess_from_a_rule():
    fbg_agents.check_agent(TaSFG)
    with pytest.raises(AssertionError, match="in 4 of 5 easy runs"):
        fbg_agents.check_agent(Hasty)


def test_a_recording_covers_the_rounds_until_the_answer(tmp_path):
    with Image.open(fbg_agents.record(ENV, Hasty, tmp_path / "run.gif")) as gif:
        assert gif.n_frames == 5
