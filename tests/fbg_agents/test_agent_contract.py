"""What every named agent must do. A new name is covered as soon as it is listed."""

import functools
import pickle
import re

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import fbg_agents
import fbg_gym
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym.envs.registry import problem_ids
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Bernoulli
from support import HIDDEN, INFORMED, UNINFORMED, by_engine, by_hand

HORIZON = 60
AGENTS = [name for name in fbg_agents.names() if isinstance(as_player(name), AgentPlayer)]
PROBLEMS = [(env_id, {}) for env_id in problem_ids()] + [
    (UNINFORMED, {"graph": "cycle:5", "losses": "beta"}),
    (UNINFORMED, {"graph": "erdos-renyi:6,p=0.4,directed=false"}),
    (INFORMED, {"graph": ["star:4", "cycle:4", "bandit:4"] * 20, "losses": "piecewise"}),
    (HIDDEN, {"graph": "complete:3"}),
]


@functools.cache
def problem(number):
    env_id, options = PROBLEMS[number]
    return gym.make(env_id, horizon=HORIZON, **options)


def fits(name, env):
    return as_player(name).refusal(env.unwrapped.game) is None


def playable(name):
    return [env for env in map(problem, range(len(PROBLEMS))) if fits(name, env)]


def standard(name, **options):
    """The env with these options in the first mode in which the agent can play it, or a skip."""
    for env_id in (HIDDEN, UNINFORMED, INFORMED):
        if fits(name, env := gym.make(env_id, **options)):
            return env
    pytest.skip("this agent does not play this kind of problem")


@pytest.mark.parametrize("name", AGENTS)
def test_the_engine_and_a_step_loop_play_the_same_actions(name):
    assert playable(name)
    for seed, env in enumerate(playable(name)):
        assert by_engine(name, env, seed) == by_hand(name, env, seed), env.spec


# What each algorithm cannot do without, from its paper. Nothing here is read from the agents.
GRAPH_BEFORE = {
    *("expban", "elp", "elp-p", "exp3-dom", "switching-star", "switching-cover"),
    *("epsilon-greedy-lp", "ucb-lp", "ucb-maxn", "ts-maxn", "ids-n", "idsn-lp", "ppo-informed"),
    *("independent-set-elimination", "phased-lp-elimination"),
}
GRAPH_AFTER = {"exp3-set", "exp3-g", "exp3-ix", "q-ftrl", "best-of-both-worlds", "bias-gated-ucb"}
FIXED_GRAPH = {
    *("expban", "switching-star", "switching-cover", "epsilon-greedy-lp", "ucb-lp"),
    *("independent-set-elimination", "phased-lp-elimination"),
}
SELF_LOOPS = {
    *("hedge", "exp3", "exp3-set", "expban", "elp", "elp-p", "exp3-dom", "exp3-ix", "exp3-res"),
    *("tsallis-inf", "mini-batch", "bias-gated-ucb", "ucb1", "ts", "alpha-elimination", "ucb-lp"),
    *("kl-ucb", "ucb-maxn", "ts-maxn", "independent-set-elimination"),
}
NOT_STANDARD = {
    *("squarecb", "squarecb-g", "squarecb-ug", "lin-ucb-n", "lin-ts-n", "exp3-wix", "lp-tracking"),
    *("tas-fg", "dominating-elimination"),
}


def refusals(env_id, **options):
    game = gym.make(env_id, horizon=HORIZON, **options).unwrapped.game
    reasons = {name: as_player(name).refusal(game) for name in AGENTS}
    return {name: reason for name, reason in reasons.items() if reason}


def test_who_is_refused_on_the_easiest_problem():
    found = refusals(INFORMED, graph="complete:3")
    assert set(found) == NOT_STANDARD | {"exp3-g-fractional"}  # That one is for loopless arms.
    assert found["exp3-wix"] == "it plays the noisy setting, not the standard one"


@pytest.mark.parametrize(
    ("env_id", "graph", "expected", "words"),
    [
        (UNINFORMED, "complete:3", GRAPH_BEFORE, "the graph before each round"),
        (HIDDEN, "complete:3", GRAPH_BEFORE | GRAPH_AFTER, "but reveal is 'hidden'"),
        (INFORMED, "star:3", {"hedge"}, "all losses every round"),
        (INFORMED, ["star:3", "cycle:3"] * 30, FIXED_GRAPH | {"hedge"}, "it needs"),
        (INFORMED, "loopless-clique:3", SELF_LOOPS | {"switching-star"}, "it needs"),
    ],
)
def test_who_else_is_refused_when_something_is_taken_away(env_id, graph, expected, words):
    found = refusals(env_id, graph=graph)
    assert set(found) - NOT_STANDARD - {"exp3-g-fractional"} == expected
    assert all(words in found[name] for name in expected)


@pytest.mark.parametrize(
    "name",
    ["ids-n", "bias-gated-ucb", "exp3-probabilistic", "probabilistic-tracking", "sliding-ucb-n"],
)
@pytest.mark.parametrize("form", ["{}", "mini-batch:agent={}"])
def test_a_problem_too_large_for_its_tables_is_refused_before_any_work(name, form):
    env = gym.make(INFORMED, graph="star:20000", horizon=10**9, graph_in_obs=False)
    with pytest.raises(InputError, match=r"cannot play this problem: .*(at most|the limit is)"):
        fbg_agents.make(form.format(name), env)


@pytest.mark.parametrize("name", AGENTS)
def test_it_refuses_before_round_one_and_names_agents_that_fit(name):
    refused = [env for env in map(problem, range(len(PROBLEMS))) if not fits(name, env)]
    assert refused  # No bandit agent plays an MDP.
    for env in {as_player(name).refusal(env.unwrapped.game): env for env in refused}.values():
        with pytest.raises(InputError) as error:
            fbg_agents.make(name, env)
        reason, others = str(error.value).removesuffix(".").split(". Agents that fit: ")
        assert reason.startswith(f"{name} cannot play this problem: it")
        others = others.split(", ")
        assert name not in others
        assert fits(others[0], env) and fits(others[-1], env)


@pytest.mark.parametrize("name", AGENTS)
def test_evaluate_policy_on_many_envs_gives_the_runs_of_compare(name):
    spec = playable(name)[0].spec
    venv = make_vec_env(spec.id, 3, seed=5, env_kwargs=spec.kwargs)
    regrets = {}

    def keep(local, _):
        if local["done"]:
            regrets.setdefault(local["i"], local["info"]["regret"])

    evaluate_policy(fbg_agents.make(name, venv, seed=5), venv, n_eval_episodes=6, callback=keep)
    results = fbg_agents.compare(
        spec.id, [name], seeds=[5, 6, 7], env_kwargs=spec.kwargs, workers=1
    )
    assert [regrets[i] for i in range(3)] == results.final_regret(name).tolist()


@pytest.mark.parametrize("name", AGENTS)
def test_pickling_env_and_policy_halfway_changes_nothing(name):
    env = playable(name)[0]
    expected, _ = by_hand(name, env, 2)
    policy = fbg_agents.make(name, env, seed=2)
    (obs, _) = env.reset(seed=2)
    for t, action in enumerate(expected):
        if t == len(expected) // 2:
            env, policy = pickle.loads(pickle.dumps((env, policy)))
        assert policy.predict(obs)[0] == action
        obs, *_ = env.step(action)


@pytest.mark.parametrize("name", AGENTS)
def test_reset_forgets_the_last_episode(name):
    game = playable(name)[0].unwrapped.game
    player = as_player(name)
    agent, played = player.fresh(game, 0), []
    for seed in (1, 0, 1):
        agent.reset(game.problem, np.random.default_rng(seed))
        blocks = fbg_agents.engine.loop.play(agent, game.run(seed))
        played.append(np.concatenate(list(blocks)).tolist())
    assert played[0] == played[2]


@pytest.mark.parametrize("name", AGENTS)
def test_ties_do_not_go_to_the_first_arm(name):
    graph = "complete:3" if name == "hedge" else "bandit:3"
    env = standard(name, graph=graph, losses=np.full((30, 3), 0.5))
    game, player = env.unwrapped.game, as_player(name)
    context = game.run(0).context()
    firsts = [player.fresh(game, seed).choose(context) for seed in range(1000)]
    assert np.bincount(firsts, minlength=3) == pytest.approx([1000 / 3] * 3, abs=60)  # 4 sigma.


@pytest.mark.parametrize("name", AGENTS)
def test_the_order_of_the_arms_does_not_matter(name):
    graph, finals = "complete:4" if name == "hedge" else "cycle:4", []
    for means in ([0.2, 0.7, 0.7, 0.7], [0.7, 0.7, 0.7, 0.2]):
        env = standard(name, graph=graph, losses=Bernoulli(means), horizon=100)
        seeds = 8 if name.startswith("ids") else 20 if name.endswith("tracking") else 60
        finals.append(fbg_agents.compare(env, [name], seeds=seeds, workers=1).final_regret(name))
    error = np.sqrt(sum(final.var(ddof=1) / len(final) for final in finals))
    assert abs(finals[0].mean() - finals[1].mean()) <= 4 * error + 1


@pytest.mark.parametrize("name", AGENTS)
def test_what_is_not_revealed_changes_no_action(name):
    graph = "complete:4" if name == "hedge" else "cliques:4"
    rng = np.random.default_rng(0)
    table = rng.random((HORIZON, 4))
    env = standard(name, graph=graph, losses=table)
    actions, _ = by_engine(name, env, 0)
    seen = fbg_gym.graphs.as_graph(graph).to_numpy()[actions] == 1
    other = standard(name, graph=graph, losses=np.where(seen, table, rng.random(table.shape)))
    assert by_engine(name, other, 0)[0] == actions


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(
    "adjacency", [[[1]], np.eye(3), np.zeros((3, 3)), [[1, 1, 0], [1, 1, 0], [1, 1, 0]]]
)
def test_degenerate_graphs_are_played_or_refused(name, adjacency):
    graph = FeedbackGraph(adjacency, self_loops="as-given")
    env = gym.make(INFORMED, graph=graph, horizon=HORIZON)
    reason = as_player(name).refusal(env.unwrapped.game)
    game = env.unwrapped.game
    if name in NOT_STANDARD:
        assert "setting, not the standard one" in reason
    elif name == "hedge" and graph.n_arms > 1:
        assert reason == "it needs all losses every round"
    elif name in SELF_LOOPS and not graph.has_self_loop.all():
        assert f"arm {np.argmin(graph.has_self_loop)} has no self-loop" in reason
    elif name == "exp3-g-fractional" and graph.has_self_loop.all():
        assert "every arm has one" in reason
    elif name == "switching-star" and graph.n_arms > 1:
        assert reason == "it needs an arm that reveals every arm"
    elif reason is not None:  # Then only an arm that nothing reveals can be the cause.
        assert not graph.has_self_loop.all()
        assert re.search(rf"\b{np.argmin(graph.has_self_loop)}\b", reason)
    else:
        actions, regret = by_engine(name, env, 0)
        means = game.run(0).losses.means
        assert len(actions) == HORIZON
        assert regret == pytest.approx(np.sum(means[actions] - means.min()), abs=1e-4)
        assert actions == by_hand(name, env, 0)[0]


@pytest.mark.parametrize("name", fbg_agents.names())
def test_it_declares_its_row_in_the_table_of_agents(name):
    about = as_player(name).about
    assert about.guarantee and about.cost and about.source
