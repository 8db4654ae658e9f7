"""Functions, torch modules and objects with predict, as agents."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec

import fbg_agents
from fbg_agents import from_policy
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Task
from fbg_gym import InputError
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.wrappers import FlatObservation

HIDDEN = "FeedbackGraph-Hidden-v0"
T = 20
GAPS = {"losses": "bernoulli:0.25,0.5,1", "graph": "bandit:3", "horizon": T}


def regrets(agent, seeds=3, workers=1, **options):
    options = {"horizon": T, **options}
    results = fbg_agents.compare(HIDDEN, {"it": agent}, seeds=seeds, workers=workers, **options)
    return results.final_regret("it").tolist()


def runs(player, metrics, seeds, env=HIDDEN, **options):
    task = with_metrics(Task.create(env, options, checkpoints=4), metrics, [player])
    return player.play(task, seeds, lambda rounds: None)


def test_a_function_gets_all_seeds_at_once_and_plays_as_it_would_by_hand():
    shapes = []

    def optimistic(stats):
        shapes.append(stats.shape)
        return (stats[:, :10] - stats[:, 20:30]).argmin(axis=1)

    found = regrets(from_policy(optimistic, observation="stats"), seeds=[4, 9])
    assert shapes == [(2, 31)] * T
    env = gym.make(HIDDEN, observation="stats", horizon=T)
    for seed, regret in zip([4, 9], found, strict=True):
        stats, info = env.reset(seed=seed)
        while not info:
            stats, _, _, _, info = env.step(optimistic(stats[None])[0])
        assert info["regret"] == pytest.approx(regret)


def test_probabilities_and_logits_are_sampled_from_the_agents_stream():
    chances = np.array([0.75, 0.25, 0])

    def rows(values):
        return lambda obs: np.tile(values, (len(obs["losses"]), 1))

    drawn = from_policy(rows(chances), output="probabilities")
    logits = rows([np.log(3) + 900, 900, -np.inf])
    many = regrets(drawn, 300, workers=2, **GAPS)
    assert np.mean(many) == pytest.approx(T * 0.25 * 0.25, abs=0.1)
    assert regrets(from_policy(logits, output="logits"), [299, 7], **GAPS) == [many[299], many[7]]
    assert regrets(from_policy(logits, output="logits", deterministic=True), **GAPS) == [0] * 3
    (run,) = runs(drawn, ["probabilities", "pulls"], [7], **GAPS)
    assert run.metrics["probabilities"].tolist() == [chances.tolist()] * 4
    assert run.metrics["pulls"] @ [0, 0.25, 0.75] == many[7]


def test_a_torch_module_gets_tensors_and_is_copied_in_evaluation_mode():
    layer = torch.nn.Linear(31, 10)
    module = torch.nn.Sequential(layer, torch.nn.Dropout(0.9))
    weight, bias = (part.detach().numpy().copy() for part in (layer.weight, layer.bias))
    options = {"output": "logits", "wrappers": [FlatObservation]}
    agents = [from_policy(module, **options), from_policy(module.forward, **options)]
    layer.bias.data[0] = 99
    expected = regrets(from_policy(lambda obs: obs @ weight.T + bias, **options))
    assert [regrets(agent) for agent in agents] == [expected] * 2 and module.training


class Hub(torch.nn.Module):
    """A small graph network: it plays the arm with the most out-neighbours."""

    def forward(self, graphs):
        degrees = [torch.bincount(g.edge_links[:, 0], minlength=len(g.nodes)) for g in graphs]
        return 100.0 * torch.stack(degrees)


def test_a_graph_network_reads_the_graph_observation():
    agent = from_policy(Hub(), observation="graph", output="logits")
    options = {"graph": "random-star:40", "horizon": 3}
    results = fbg_agents.compare("informed", agent, seeds=2, metrics="observations", **options)
    assert (results.metric("observations", "Hub") == 3).all()
    assert results.notes == ()
    env = gym.make("FeedbackGraph-Informed-v0", observation="graph", graph="star:40")
    assert fbg_agents.make(agent, env).predict(env.reset()[0])[0] == 0


@pytest.mark.parametrize("observation", ["graph", "ranked"])
def test_a_policy_sees_nothing_of_a_hidden_graph(observation):
    def seen(graph):
        shown = []

        def first(observations):
            shown.append(observations)
            return np.zeros(len(observations), int)

        agent = from_policy(first, observation=observation)
        regrets(agent, [0], graph=graph, losses="bernoulli:0,0")
        return shown

    env = gym.make("FeedbackGraph-HiddenRanked-v0", n_arms=2)
    env.reset(seed=0)
    played = env.get_wrapper_attr("slot_arms")[0] if observation == "ranked" else 0
    with_edge = np.eye(2)
    with_edge[1 - played, played] = 1  # From the arm that is never played.
    np.testing.assert_equal(seen(np.eye(2)), seen(with_edge))


def test_of_named_outputs_as_in_torchrl_the_one_that_is_asked_for_is_taken():
    class Actor(torch.nn.Module):
        out_keys = ("logits", "action")

        def forward(self, x):
            return torch.tensor([[-99.0, 0, -99]] * len(x)), torch.full([len(x)], 2)

    for output, gap in ("logits", 0.25), ("action", 0.75):
        agent = from_policy(Actor(), observation="stats", output=output)
        assert regrets(agent, **GAPS) == [gap * T] * 3


def test_a_policy_that_draws_for_itself_repeats_and_leaves_the_generators_alone():
    def draw(obs):
        return torch.randint(5, (len(obs),)).numpy() + np.random.randint(5, size=len(obs))  # noqa: NPY002

    agent = from_policy(draw, observation="stats")
    before = torch.get_rng_state()
    assert regrets(agent, 300) == regrets(agent, 300, workers=2)
    assert torch.equal(before, torch.get_rng_state())


class InTurn:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert episode_start.tolist() == [state is None] * len(episode_start)
        arms = np.zeros(len(episode_start), int) if state is None else (state + 1) % 3
        return arms, arms


def test_an_object_with_predict_gets_its_state_back():
    assert regrets(from_policy(InTurn()), **GAPS) == [7 * 0.25 + 6 * 0.75] * 3
    env = gym.make(HIDDEN, **GAPS)
    policy = fbg_agents.make(from_policy(InTurn()), env)
    obs = env.reset()[0]
    arm, state = policy.predict(obs, None)
    assert (arm, policy.predict(obs, state)[0], policy.predict(obs, None, True)[0]) == (0, 1, 0)


@pytest.mark.parametrize(
    ("output", "value", "message"),
    [
        ("action", np.zeros((2, 3)), r"shape \(2, 3\).*output='logits'"),
        ("action", 1, r"shape \(\) for a batch of 2"),
        ("action", [0, 3], "returned 3, but an action is an integer from 0 to 2"),
        ("action", [-1, 0], "returned -1,"),
        ("action", [0.5, 1], "returned 0.5,"),
        ("action", None, "returned NoneType"),
        ("action", (np.zeros(2), np.zeros(2)), "returned tuple"),
        ("logits", [0, 1], "output='action'"),
        ("logits", np.zeros((2, 4)), r"takes \(2, 3\)"),
        ("logits", [[0, np.nan, 0]] * 2, "returned nan"),
        ("logits", [[-np.inf] * 3] * 2, "returned -inf"),
        ("probabilities", [[1.5, -0.5, 0]] * 2, "returned -0.5.*output='logits'"),
        ("probabilities", [[1, 1, 0]] * 2, "a sum of 2"),
        ("probabilities", [[np.nan, 1, 0]] * 2, "returned nan"),
    ],
)
def test_a_misshapen_output_is_named(output, value, message):
    with pytest.raises(InputError, match=message):
        regrets(from_policy(lambda obs: value, output=output), 2, **GAPS)


def test_what_is_no_policy_or_reads_another_observation_is_refused():
    with pytest.raises(InputError, match="takes a function"):
        from_policy(torch.nn.Linear)
    with pytest.raises(InputError, match="Did you mean 'logits'"):
        from_policy(len, output="logit")
    with pytest.raises(InputError, match=r"Dict.*FlatObservation"):
        regrets(from_policy(torch.nn.Linear(31, 10), output="logits"))
    with pytest.raises(InputError, match="length of an episode"):
        regrets(from_policy(InTurn(), wrappers=lambda env: gym.wrappers.TimeLimit(env, 5)))


class Stoppable(FeedbackGraphEnv):
    """Has 2K actions, of which the upper half end the episode."""

    def __init__(self, **options):
        super().__init__(**options)
        self.action_space = gym.spaces.Discrete(2 * self.game.n_arms)

    def step(self, action):
        if action < self.game.n_arms:
            return super().step(action)
        return self._observe(self.episode), 0.0, True, False, {}


def test_episodes_may_have_more_actions_than_arms_and_end_each_at_its_own_time(monkeypatch):
    monkeypatch.setitem(gym.registry, "Stoppable-v0", EnvSpec("Stoppable-v0", Stoppable))

    def stops(obs):
        return np.where(np.round(obs["progress"][:, 0] * T) >= [2, 12, 7], 5, 2)

    played = runs(from_policy(stops), [], [0, 1, 2], "Stoppable-v0", **GAPS)
    assert [(run.regret / 0.75).tolist() for run in played] == [
        [2, 2, 2, 2],
        [5, 10, 12, 12],
        [5, 7, 7, 7],
    ]


@pytest.mark.slow
def test_a_plain_function_needs_no_torch():
    code = (
        "import sys, fbg_agents as a; p = a.from_policy(lambda obs: obs['played'].argmin(1));"
        "a.compare('hidden', p, seeds=2, horizon=3); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_policy_plays_in_a_sweep_as_it_does_in_compare(tmp_path):
    agent = from_policy(torch.nn.Linear(31, 10), observation="stats", output="logits")
    experiment = {
        "seeds": 3,
        "agents": [{"agent": agent, "label": "it"}],
        "problems": [{"env": HIDDEN, "horizon": T, "label": "p"}],
    }
    sweep = fbg_agents.run_experiment(experiment, folder=tmp_path, workers=1)
    assert sweep["p"].final_regret("it").tolist() == regrets(agent)
