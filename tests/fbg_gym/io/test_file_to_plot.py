"""From a file to a regret plot, in Python and on the command line."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import fbg_agents
from fbg_agents.cli import main
from fbg_gym.losses import read_table

JOKES = "jester-dense.csv:drop=1,rewards=true,low=-10,high=10"
PALM = "auction.csv:where=item,equals=Palm Pilot M515 PDA,rescale=true"
LEVELS = np.arange(11) / 10


def stock_losses(data):
    growth = np.diff(np.log(pd.read_csv(data / "djia.csv")), axis=0)
    return (growth.max() - growth) / np.ptp(growth)


def joke_losses(data):
    return (10 - np.loadtxt(data / "jester-dense.csv", delimiter=",")[:, 1:]) / 20


def highest_bids(data):
    log = pd.read_csv(data / "auction.csv").query("item == 'Palm Pilot M515 PDA'")
    return log.groupby(["auctionid", "bidder"], sort=False).bid.max() / 290


def pricing_losses(data):
    return np.array([[1 - x * (value >= x) for x in LEVELS[1:]] for value in highest_bids(data)])


def auction_losses(data):
    auctions = highest_bids(data).groupby("auctionid", sort=False)
    ranked = ([0, *sorted(bids)] for _, bids in auctions)
    return np.array([[1 - max(x, b[-2]) * (b[-1] >= x) for x in LEVELS[:-1]] for b in ranked])


CASES = {
    "djia": ("Uninformed", "losses", "djia.csv:prices=true", stock_losses),
    "jester": ("Uninformed", "losses", JOKES, joke_losses),
    "valuations": ("Pricing", "valuations", PALM, pricing_losses),
    "bids": ("Auction", "bids", PALM, auction_losses),
}


class LastArm(fbg_agents.Agent):
    def reset(self, problem, rng):
        self.arm = problem.n_arms - 1

    def choose(self, context):
        return self.arm

    def update(self, feedback):
        pass


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_public_table(data, tmp_path, case):
    name, option, source, losses_of = CASES[case]
    env, source = f"FeedbackGraph-{name}-v0", f"{data}/{source}"
    options = {"losses": source} if option == "losses" else {"env_kwargs": {option: source}}
    results = fbg_agents.compare(env, ["exp3", LastArm], seeds=3, workers=1, **options)
    totals = losses_of(data).sum(axis=0)
    assert results.final_regret("LastArm") == pytest.approx(totals[-1] - totals.min(), abs=1e-3)
    results.plot(tmp_path / "python.png")

    given = ["--losses", source] if option == "losses" else ["-o", f"{option}={source}"]
    outputs = ["--plot", str(tmp_path / "cli.png"), "--csv", str(tmp_path / "cli.csv")]
    rest = ["--agents", "exp3", "--seeds", "3", "--workers", "1"]
    assert main(["compare", env, *given, *rest, *outputs]) == 0
    curves = pd.read_csv(tmp_path / "cli.csv")
    last = curves[curves.t == curves.t.max()]
    assert last.regret.tolist() == pytest.approx(results.final_regret("exp3"))
    for picture in ("python.png", "cli.png"):
        assert np.ptp(imread(tmp_path / picture)[..., :3], axis=2).max() > 0.5  # A coloured curve.


def test_known_winners(data):
    for name, best, rounds in [("djia.csv", "D", 507), ("msci.csv", "M", 1043)]:
        table = read_table(data / name, prices=True, start_price=1)
        assert (table.labels[table.losses.sum(axis=0).argmin()], table.horizon) == (best, rounds)
    jokes = read_table(data / "jester-dense.csv", drop=1, rewards=True, low=-10, high=10)
    means = jokes.losses.mean(axis=0, dtype=float)
    assert means.argmin() + 1 == 89 and 10 - 20 * means.min() == pytest.approx(4.25695, abs=1e-4)


def test_a_graph_and_a_table_are_matched_by_name(write):
    graph = write("Source,Target\nZoe\u0308,Bo\nBo,Cy\n", "graph.csv")
    table = write("Cy;Zo\xeb;Bo\n0,75;0,25;0,5\n", "table.csv")
    env = gym.make("FeedbackGraph-Hidden-v0", graph=f"{graph}:directed=false", losses=str(table))
    env.reset(seed=0)
    assert env.step(0)[0]["losses"].tolist() == [0.25, 0.5, 0]
