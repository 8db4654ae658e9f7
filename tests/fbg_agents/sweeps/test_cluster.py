"""A real Dask scheduler and real workers, all on the loopback interface."""

import json
import logging
import os
import shutil
import time

import numpy as np
import psutil
import pytest

from fbg_agents import Agent, compare, load_results, run_experiment
from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Run
from fbg_gym import InputError

distributed = pytest.importorskip("distributed")

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
FAST = """
import fbg_agents

@fbg_agents.jit
class Fast(fbg_agents.Agent):
    def choose(self, context):
        return 1
"""
DRAWN = """
from fbg_gym.losses import Bernoulli

def instance(rng):
    return {"losses": Bernoulli([0, rng.random()])}
"""


class Second(Agent):
    def choose(self, context):
        return 1


class Broken(Agent):
    def choose(self, context):
        raise ZeroDivisionError("far away")


class ThroughEnv(Player):
    """Like a learned player, it makes its own env, here once the input files are gone."""

    def __init__(self, inputs):
        self.inputs = str(inputs)

    def refusal(self, game):
        return None

    def policy(self, env, game, seed):
        raise NotImplementedError

    def play(self, task, seeds, tick):
        shutil.rmtree(self.inputs, ignore_errors=True)
        runs, env = [], task.make_env(oracle_info=True)
        for seed in seeds:
            env.reset(seed=seed)
            regret = np.array([env.step(1)[4]["regret"] for _ in range(task.game.horizon)])
            runs.append(Run(regret[task.checkpoints - 1]))
        return runs


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_result(
    study, processes, uninterrupted, tmp_path
):
    folder, found = tmp_path / "results", tmp_path / "scheduler.json"
    copy = shutil.copytree(study.parent / "data", tmp_path / "copy")
    scheduler = processes.start(
        "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", found
    )
    processes.until(lambda: found.exists() and found.read_text().endswith("}"))
    address = json.loads(found.read_text())["address"]
    assert address.startswith("tcp://127.0.0.1:")

    # The workers start only when the graph, the table and the agent's source are gone.
    run = processes.start("fbg_agents", "run", study, "--scheduler", address, "--folder", folder)
    processes.until(lambda: "no workers yet" in run.output())
    shutil.rmtree(study.parent)
    options = *LOOPBACK, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path
    workers = [processes.start("distributed.cli.dask_worker", address, *options) for _ in "ab"]
    processes.allow(1)
    processes.until(
        lambda: processes.waiting() and all("Registered" in w.output() for w in workers)
    )
    sockets = [s for p in processes.started for s in psutil.Process(p.pid).net_connections()]
    assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
    next(worker for worker in workers if worker.pid in processes.waiting()).kill()
    processes.allow(100)
    assert run.wait(300) == 0, run.output()
    assert load_results(folder).to_frame().equals(uninterrupted)

    # From Python, with the caller's client, and classes from a module that no worker can import.
    problem = {
        "graph": f"{copy}/ring.txt:directed=false",
        "losses": f"{copy}/rewards.csv:rewards=true",
    }
    (copy / "fast.py").write_text(FAST)
    exec(FAST.replace("Fast", "Cell"), notebook := {"__name__": "__main__"})
    agents = [ThroughEnv(copy), Second, Broken, f"{copy}/fast.py:Fast", notebook["Cell"]]
    problem["label"] = "problem"
    experiment = {"seeds": 2, "metrics": ["pulls"], "agents": agents, "problems": [problem]}
    with distributed.Client(address, set_as_default=False) as client:
        sweep = run_experiment(experiment, folder=tmp_path / "more", scheduler=client)
        assert client.status == "running"
        (tmp_path / "drawn.py").write_text(DRAWN)
        drawn = {"instance": f"{tmp_path}/drawn.py:instance", "horizon": 3}
        experiment = {"seeds": 3, "agents": [Second], "problems": [drawn]}
        far = run_experiment(experiment, folder=tmp_path / "drawn", scheduler=client)["problem"]
    near = compare("informed", Second, seeds=3, workers=1, **drawn)
    assert near.regret.any() and np.array_equal(far.regret, near.regret)
    assert not copy.exists()
    assert sweep.missing == (("problem", "Broken", (0, 1), "ZeroDivisionError: far away"),)
    by_hand = [0.8, 1.05, 2.05, 1.55]  # The best total reward so far, less that of arm b.
    for label in "Second", "ThroughEnv", "Fast", "Cell":
        np.testing.assert_allclose(sweep["problem"].curves(label), [by_hand] * 2, atol=1e-6)
    assert sweep["problem"].metric("pulls", "Fast").tolist() == [[0, 4, 0, 0]] * 2
    assert scheduler.poll() is None


class Deadly(Agent):
    def choose(self, context):
        time.sleep(0.3)
        os._exit(1)


class Slow(Agent):
    def choose(self, context):
        time.sleep(0.5)
        return 0


@pytest.mark.slow
def test_an_agent_that_kills_its_worker_costs_only_its_own_runs(tmp_path):
    import dask

    experiment = {"seeds": 1, "agents": [Slow, Deadly], "problems": [{"losses": [[0, 1]] * 4}]}
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        sweep = run_experiment(experiment, folder=tmp_path, scheduler=client)
    assert [(group.agent, group.seeds) for group in sweep.missing] == [("Deadly", (0,))]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"scheduler": 8786}, "address such as"), ({"scheduler": "", "workers": 2}, "leave it out")],
)
def test_a_wrong_scheduler_is_refused_before_anything_is_written(study, options, message):
    with pytest.raises(InputError, match=message):
        run_experiment(study, **options)
    assert not (study.parent / "study-results").exists()
