"""The calls that bench_interfaces.py times. They use only what release 0.2.0 has too.

Each function takes an agent's name and a number of arms, sets its call up, and returns a ``Job``.
"""

import functools
import gc
import itertools
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import interfaces_numpy
import numpy as np

import fbg_agents
from fbg_agents.sweeps import load_sweep

Job = Callable[[], tuple[float, Any]]
"""Does some work. Returns how many rounds, runs or points that was, and the runs' regrets."""

USERS_CLASS = "@jit class"
HORIZON = 1000
SECONDS = 0.08
"""A job is repeated until it has taken this long."""


@fbg_agents.jit
class UsersUCBN(fbg_agents.Agent):
    """UCB-N as a user would write it, in the arithmetic of its baseline."""

    def reset(self, problem: fbg_agents.Problem, rng: np.random.Generator) -> None:
        self.totals = np.zeros(problem.n_arms)
        self.counts = 1e-20 * (1 + rng.random(problem.n_arms))

    def choose(self, context: fbg_agents.Context) -> Any:
        bonus = np.sqrt(2 * math.log(context.t) * self.counts)
        return np.argmin((self.totals - bonus) / self.counts)

    def update(self, feedback: fbg_agents.Feedback) -> None:
        self.totals[feedback.arms] += feedback.losses
        self.counts[feedback.arms] += 1


def measure(name: str, agent: str, k: int) -> tuple[float, list[float]]:
    """The CPU microseconds for one unit of the job of this name, and its regrets."""
    if name == "record":
        return undrawn_round(agent, k), []
    job = _warm_job(name, agent, k)
    total = 0.0
    start = time.process_time()
    while not total or time.process_time() - start < SECONDS:
        units, regrets = job()
        total += units
    return 1e6 * (time.process_time() - start) / total, np.asarray(regrets).tolist()


@functools.cache
def _warm_job(name: str, agent: str, k: int) -> Job:
    job: Job = globals()[name](agent, k)
    if not name.endswith("by_hand"):
        job()  # Compiles, and imports.
    gc.freeze()  # Else one scan of all that those made would swamp whichever job it fell in.
    return job


def _entry(agent: str) -> Any:
    return UsersUCBN if agent == USERS_CLASS else agent


def _rule(agent: str) -> str:
    return "ucb-n" if agent == USERS_CLASS else agent


def _reveal(agent: str) -> str:
    return "uninformed" if agent == "exp3-set" else "hidden"


def _env_id(agent: str) -> str:
    return f"FeedbackGraph-{_reveal(agent).title()}-v0"


def _is_costly(agent: str, k: int) -> bool:
    """Whether each round draws and reads a large graph, so that fewer runs must do."""
    return agent == "exp3-set" and k > 10


def _compare(env_id: str, agent: str, **options: Any) -> Any:
    agents = {"it": _entry(agent)}
    results = fbg_agents.compare(env_id, agents, workers=1, progress=False, **options)
    return results.final_regret("it")


def _episodes(env: Any, seeds: range, player_for: Callable[[int], Callable[[Any], Any]]) -> Job:
    def job() -> tuple[float, Any]:
        regrets = []
        for seed in seeds:
            act = player_for(seed)
            obs, _ = env.reset(seed=seed)
            for _ in range(HORIZON):
                obs, _, _, _, info = env.step(act(obs))
            regrets.append(info["regret"])
        return np.size(regrets) * HORIZON, np.ravel(regrets)

    return job


def _predicting(env: Any, agent: str, seeds: range) -> Job:
    def player_for(seed: int) -> Callable[[Any], Any]:
        policy = fbg_agents.make(_entry(agent), env, seed=seed)
        return lambda obs: policy.predict(obs)[0]

    return _episodes(env, seeds, player_for)


def _by_hand(env: Any, rule: interfaces_numpy.Player, seeds: range) -> Job:
    def player_for(seed: int) -> Callable[[Any], Any]:
        feed = interfaces_numpy.Feed(env.observation_space["losses"].shape, HORIZON, seed)
        arms = rule(feed)

        def act(obs: Any) -> Any:
            feed.obs = obs
            return next(arms)

        return act

    return _episodes(env, seeds, player_for)


def predict(agent: str, k: int) -> Job:
    return _predicting(gym.make(_env_id(agent), n_arms=k), agent, range(8))


def predict_by_hand(agent: str, k: int) -> Job:
    rule = interfaces_numpy.SINGLE[_rule(agent)]
    return _by_hand(gym.make(_env_id(agent), n_arms=k), rule, range(8))


def _vector_env(agent: str, k: int, copies: int) -> Any:
    return gym.make_vec(_env_id(agent), 32 if _is_costly(agent, k) else copies, n_arms=k)


def vector(agent: str, k: int, copies: int = 256) -> Job:
    return _predicting(_vector_env(agent, k, copies), agent, range(1))


def vector_by_hand(agent: str, k: int, copies: int = 256) -> Job:
    rule = interfaces_numpy.BATCHED[_rule(agent)]
    return _by_hand(_vector_env(agent, k, copies), rule, range(1))


narrow_vector = functools.partial(vector, copies=16)
narrow_vector_by_hand = functools.partial(vector_by_hand, copies=16)
wide_vector = functools.partial(vector, copies=2048)
wide_vector_by_hand = functools.partial(vector_by_hand, copies=2048)


def _n_runs(agent: str, k: int) -> int:
    return 100 if _is_costly(agent, k) else 40_000 // k


def seeds(agent: str, k: int) -> Job:
    options = {"n_arms": k, "reveal": _reveal(agent), "seeds": _n_runs(agent, k)}
    return lambda: (_n_runs(agent, k), _compare("meta-hidden", agent, **options))


def seeds_by_hand(agent: str, k: int) -> Job:
    n_runs = _n_runs(agent, k)
    return lambda: (n_runs, interfaces_numpy.meta_hidden(_rule(agent), n_runs, k))


def _users_losses(k: int) -> Callable[[int, Any], Any]:
    means = np.linspace(0.2, 0.8, k)
    return lambda t, rng: rng.random(k) < means


def _users_graph(k: int) -> Callable[[int, Any], Any]:
    return lambda t, rng: rng.random((k, k)) < 0.05


def _alone(function: Callable[[int, Any], Any]) -> Job:
    rng = np.random.default_rng(0)

    def job() -> tuple[float, Any]:
        for t in range(HORIZON):
            function(t, rng)
        return HORIZON, []

    return job


def loss_function(agent: str, k: int) -> Job:
    options = {"graph": f"cycle:{k}", "losses": _users_losses(k), "horizon": 2000, "seeds": 2}
    return lambda: (4000, _compare(_env_id(agent), agent, **options))


def loss_function_by_hand(agent: str, k: int) -> Job:
    return _alone(_users_losses(k))


def graph_function(agent: str, k: int) -> Job:
    options = {"graph": _users_graph(k), "n_arms": k, "self_loops": "add", "horizon": 500}
    return lambda: (1000, _compare(_env_id(agent), agent, seeds=2, **options))


def graph_function_by_hand(agent: str, k: int) -> Job:
    return _alone(_users_graph(k))


def online(agent: str, k: int) -> Job:
    rounds = 3000
    table = (np.random.default_rng(0).random((97, k)) < np.linspace(0.2, 0.8, k)).astype(float)
    revealed = [
        [{v % k: row[v % k] for v in (arm - 1, arm, arm + 1)} for arm in range(k)]
        for row in table.tolist()
    ]

    def job() -> tuple[float, Any]:
        learner = fbg_agents.online(_entry(agent), graph=f"cycle:{k}", horizon=rounds, seed=0)
        paid = 0.0
        for losses in itertools.islice(itertools.cycle(revealed), rounds):
            arm = learner.choose()
            learner.observe(losses[arm])
            paid += losses[arm][arm]
        return rounds, [paid]

    return job


def ppo(agent: str, k: int) -> Job:
    envs = gym.make_vec("FeedbackGraph-MetaHidden-v0", 64, n_arms=k)
    policy = fbg_agents.make(agent, envs, seed=0)
    obs, _ = envs.reset(seed=0)

    def job() -> tuple[float, Any]:
        nonlocal obs
        for _ in range(4):
            obs = envs.step(policy.predict(obs)[0])[0]
        return 4 * envs.num_envs, []

    return job


def loss_metric(agent: str, k: int) -> Job:
    options = {"graph": f"cycle:{k}", "horizon": 10_000, "seeds": 2, "metrics": ["loss"]}
    return lambda: (
        20_000,
        _compare(_env_id(agent), agent, env_kwargs={"switching_cost": 1}, **options),
    )


def switching(agent: str, k: int) -> Job:
    envs = gym.make_vec("FeedbackGraph-Switching-v0", 256, n_arms=k, graph_in_obs=False)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(k, size=(20, envs.num_envs))

    def job() -> tuple[float, Any]:
        for row in actions:
            envs.step(row)
        return actions.size, []

    return job


def report(agent: str, k: int) -> Job:
    folder = tempfile.TemporaryDirectory()
    chances = np.linspace(0.1, 0.8, 8).round(1).tolist()
    problem = {"graph": f"erdos-renyi:{k},p={{p}},seed=0", "grid": {"p": chances}}
    experiment = {"seeds": 5, "agents": ["ucb-n", "ts-n"], "problems": [problem]}
    fbg_agents.run_experiment(experiment, folder=folder.name, workers=1, progress=False)

    def job() -> tuple[float, Any]:
        load_sweep(folder.name).report()
        return len(chances), []

    return job


def undrawn_round(agent: str, k: int) -> float:
    """The microseconds that one more round adds to a recording with two frames."""
    horizon = _long_horizon(agent, k)
    extra = _recording_seconds(agent, k, horizon) - _recording_seconds(agent, k, HORIZON)
    return 1e6 * extra / (horizon - HORIZON)


@functools.cache
def _long_horizon(agent: str, k: int) -> int:
    """A horizon at which the rounds take clearly longer than the drawing varies by."""
    _recording_seconds(agent, k, HORIZON)  # Compiles, and imports.
    gc.freeze()
    enough = _recording_seconds(agent, k, HORIZON) + 2 * SECONDS
    horizon = 8 * HORIZON
    # A first recording of a length can be slow for other reasons, so a second must confirm it.
    while any(_recording_seconds(agent, k, horizon) < enough for _ in range(2)):
        horizon *= 4
    return horizon


def _recording_seconds(agent: str, k: int, horizon: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        options: dict[str, Any] = {"graph": f"cycle:{k}", "horizon": horizon, "frames": 1}
        fbg_agents.record(_env_id(agent), _entry(agent), Path(folder, "run.gif"), **options)
        return time.process_time() - start
