"""The contextual agents: reference figures from an independent implementation, and their uses."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents.contextual import LinUCBN, SquareCB, SquareCBG, SquareCBUG, exploration
from fbg_agents.contextual.closed_forms import inverse_gaps
from fbg_agents.contextual.uninformed import BiddingSquareCBUG
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.graphs import ProbabilisticGraph
from support import by_engine, by_hand, play_out

LINEAR = "FeedbackGraph-Contextual-v0"
STOCK, AUCTION = "FeedbackGraph-ContextualInventory-v0", "FeedbackGraph-FirstPrice-v0"
IGW = "squarecb:normalise=true,side_observations=true"
SOLVER = "squarecb-g:method=solver"
CLOSED = "squarecb-g"
GREEDY = "lin-ucb-n:c=0"
UCB, TS = "lin-ucb-n", "lin-ts-n"


def finals(env, agent, seeds=10, **options):
    results = fbg_agents.compare(env, {"it": agent}, seeds=seeds, workers=1, env_kwargs=options)
    return results.final_regret("it")


def assert_matches(env, reference, **options):
    """Each reference is a mean and a deviation over 10 runs. Allow 3.5 standard errors."""
    for agent, (mean, deviation) in reference.items():
        ours = finals(env, agent, **options)
        error = np.sqrt((deviation**2 + ours.var(ddof=1)) / 10)
        assert abs(ours.mean() - mean) <= 3.5 * error, agent


@pytest.mark.slow
@pytest.mark.parametrize(
    ("graph", "reference"),
    [
        ("bandit", {IGW: (331, 27), CLOSED: (331, 27), UCB: (246, 15), TS: (273, 30)}),
        ("bandit", {GREEDY: (408, 43)}),
        ("cliques", {IGW: (282, 9), SOLVER: (210, 7), CLOSED: (210, 9), UCB: (196, 7)}),
        ("cliques", {TS: (205, 8), GREEDY: (192, 7)}),
        ("loopless-clique", {SOLVER: (230, 9), CLOSED: (230, 7), UCB: (1619, 3)}),
        ("loopless-clique", {GREEDY: (188, 11)}),
        ("revealing-action", {CLOSED: (440, 46), UCB: (1619, 3), GREEDY: (1619, 3)}),
        ("complete", {CLOSED: (156, 5), GREEDY: (156, 5)}),
    ],
)
def test_mistakes_on_the_digits(graph, reference):
    pixels, digits = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    assert_matches(LINEAR, reference, data=pixels / 16, target=digits, scale=False, graph=graph)


@pytest.mark.parametrize(
    ("k", "figures"),
    [
        (11, [(71.3, 4.7), (66.3, 3.2), (17.0, 3.3), (78, 40)]),
        (101, [(195.6, 5.7), (179.0, 5.6), (25.2, 3.4), (85, 47)]),
    ],
)
def test_regret_in_the_inventory(k, figures):
    agents = ["squarecb:normalise=true", IGW, CLOSED, GREEDY]
    assert_matches(STOCK, dict(zip(agents, figures, strict=True)), n_arms=k)


@fbg_agents.jit
class BlindBidder(BiddingSquareCBUG):
    def weigh(self, context):
        inverse_gaps(self.g, self.p)


@pytest.mark.slow
def test_regret_in_the_auction():
    reference = {
        "squarecb-ug:spread=0.05": (2.9, 0.2),
        "squarecb-ug:spread=0.05,method=cover": (7.8, 0.7),
        "squarecb-ug:spread=0.05,method=cover,gamma=1e12": (0.4, 0.2),
        BlindBidder(spread=0.05): (62.4, 1.7),
    }
    assert_matches(AUCTION, reference)
    assert finals(AUCTION, "squarecb-ug").mean() < 4  # It finds the spread itself.


@pytest.mark.slow
@pytest.mark.parametrize("reveal", ["uninformed", "hidden"])
@pytest.mark.parametrize("graph", ["cliques", "loopless-clique", "revealing-action"])
def test_the_uninformed_form_learns_the_graph(graph, reveal):
    told = finals(LINEAR, CLOSED, 4, graph=graph).mean()
    assert finals(LINEAR, "squarecb-ug", 4, graph=graph, reveal=reveal).mean() < 1.5 * told


@pytest.mark.slow
def test_known_chances_stand_in_for_a_graph_that_is_not_shown():
    chances = np.array([[0.5, 0.2, 0], [0, 0, 0.9], [0.1, 0, 0.1]])
    env = gym.make(LINEAR, graph=ProbabilisticGraph(chances), reveal="hidden", horizon=50)
    game = env.unwrapped.game
    agent = as_player("squarecb-g:tolerance=1e-6").fresh(game, 0)
    play_out(agent, game.run(0))
    assert agent.probabilities == pytest.approx(exploration(agent.f, chances, 10 * 50**0.5))
    assert by_engine(CLOSED, env, 0) == by_hand(CLOSED, env, 0)
    with pytest.raises(InputError, match="needs the graph before"):
        finals(LINEAR, CLOSED, graph=ProbabilisticGraph(chances, known=False), reveal="hidden")


def first_round(agent, theta, graph=None):
    learner = fbg_agents.online(agent, n_arms=3, graph=graph, seed=0)
    learner.choose(features=[1.0])
    learner.agent.oracle.theta[:, 0] = theta
    learner.agent.choose(fbg_agents.Context(4, learner._fixed, features=[1.0]))
    return learner.agent


@pytest.mark.slow
def test_rounds_by_hand():
    # In round 4, gamma is 20. So the gaps of 0.1 and 0.3 give g = 2 and 6.
    p = first_round(SquareCB(), [0.1, 0, 0.3]).probabilities
    assert p == pytest.approx([1 / 5, 1 - 1 / 5 - 1 / 9, 1 / 9])
    p = first_round(SquareCBG(), [0, 0.1, 0.3], "total-order:3").probabilities
    assert p == pytest.approx([1, 0, 0])
    p = first_round(SquareCBG(), [0.3, 0.1, 0], "total-order:3").probabilities
    assert p == pytest.approx([1 / 7, 1 / 3 - 1 / 7, 2 / 3])
    assert first_round(LinUCBN(c=2), [0.1, 0, 0.3]).index == pytest.approx([-1.4, -1.5, -1.2])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"graph": "erdos-renyi:p=0.3"},
        {"graph": ["loopless-clique:4", "star:4", "revealing-action:4"] * 20},
        {"graph": lambda t, rng: rng.random((4, 4)) < 0.3, "n_arms": 4},
        {"switching_cost": 0.1},
    ],
)
@pytest.mark.parametrize("cls", [SquareCBG, SquareCBUG])
def test_the_engine_predict_and_plain_python_play_alike(cls, options):
    class Plain(cls):
        def update(self, feedback):
            super().update(feedback)

    env = gym.make(LINEAR, horizon=60, **options)
    assert by_engine(cls, env, 1) == by_hand(cls, env, 1) == by_engine(Plain, env, 1)
    game = env.unwrapped.game
    compiled = loop.is_compiled(as_player(cls).fresh(game, 0), game.run(0))
    assert compiled != callable(options.get("graph"))


@pytest.mark.parametrize("name", fbg_agents.contextual.NAMES)
def test_live_data_gives_the_run_of_the_env(name):
    env = gym.make(LINEAR, horizon=40)
    learner = fbg_agents.online(name, graph="cliques:10", seed=3)
    (obs, _) = env.reset(seed=3)
    with pytest.raises(InputError, match="features are missing"):
        learner.choose()
    for bad in ([1, np.nan], "red", 3, [], [[1, 2]], ["a"]):
        with pytest.raises(InputError, match=r"[Ff]eature"):
            learner.choose(features=bad)
    for expected in by_engine(name, env, 3)[0]:
        assert learner.choose(features=obs["features"]) == expected
        learner = pickle.loads(pickle.dumps(learner))
        obs, *_ = env.step(expected)
        learner.observe({v: float(obs["losses"][v]) for v in np.flatnonzero(obs["observed"])})
    with pytest.raises(InputError, match="must be 5 numbers"):
        learner.choose(features=[1, 2])


def test_what_cannot_be_played_is_refused_by_name():
    for name in fbg_agents.contextual.NAMES:
        with pytest.raises(InputError, match="has no features"):
            fbg_agents.compare("informed", [name])
    blind = {"graph": np.array([[1, 1, 0]] * 3), "self_loops": "as-given"}
    with pytest.raises(InputError, match="no arm reveals arm 2"):
        fbg_agents.compare(LINEAR, ["squarecb-g"], env_kwargs=blind)
    with pytest.raises(InputError, match="cannot use features"):
        fbg_agents.compare(LINEAR, ["mini-batch:agent=squarecb"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("like", "right", "wrong"),
    [("lin-ucb-n", LinUCBN(), LinUCBN(c=0)), ("squarecb", SquareCB(), SquareCB(gamma=1))],
)
def test_they_can_mark_homework(like, right, wrong):
    fbg_agents.check_agent(right, like=like)
    with pytest.raises(AssertionError, match=f"Unlike {like}"):
        fbg_agents.check_agent(wrong, like=like)
