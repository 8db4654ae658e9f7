"""fbg verify: its claims hold, and its checks can fail."""

import json

import numpy as np
import pytest
import scipy.stats

from fbg_agents import jit
from fbg_agents.adversarial import Exp3SET
from fbg_agents.cli import main
from fbg_agents.results.statistics import proportion
from fbg_agents.stochastic import UCB1, AlphaElimination, AlphaSample, Uniform
from fbg_agents.verify import runner
from fbg_agents.verify.claim import Claim, finding
from fbg_agents.verify.scaling import exponent


@pytest.mark.slow
@pytest.mark.parametrize("claim", runner.select(), ids=lambda claim: claim.name)
def test_the_quick_form_holds(claim, tmp_path, capsys):
    assert main(["verify", claim.name, "--quick", "--out", str(tmp_path)]) == 0, capsys.readouterr()
    assert (tmp_path / f"{claim.name}.png").stat().st_size > 10_000


@jit
class Unweighted(Exp3SET):
    def update(self, feedback):
        for j, i in enumerate(feedback.arms):
            self.weights.add_loss(i, feedback.losses[j])


@jit
class Transposed(Exp3SET):
    def update(self, feedback):
        p = self.weights.probabilities
        for j, i in enumerate(feedback.arms):
            q = p[feedback.graph.reveals(i)].sum()
            self.weights.add_loss(i, feedback.losses[j] / max(q, 1e-300))


class LastFirst(AlphaSample):
    """It does not draw its arm, and so a total order can starve it."""

    def choose(self, context):
        super().choose(context)
        return self.U.members().max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "name", "faulty"),
    [
        ("exp3-set-directed", "exp3-set", Transposed),
        ("exp3-set-undirected", "exp3-set", Unweighted),
        ("exp3-set-alpha", "exp3-set", Uniform),
        ("ucb-n-cliques", "ucb-n", UCB1),
        ("elimination-survivors", "alpha-elimination", lambda: AlphaElimination(scale=0.001)),
        ("elimination-regret", "alpha-elimination", Uniform),
        ("elimination-worst-case", "alpha-elimination", Uniform),
        ("alpha-sample", "alpha-sample", LastFirst),
        ("observability", "exp3-g", Uniform),
        ("changing-means", "sliding-ucb-n", UCB1),
    ],
)
def test_a_faulty_agent_is_caught(claim, name, faulty):
    (claim,) = runner.select([claim])
    assert not runner.run(claim, quick=True, workers=1, stand_ins={name: faulty}).passed


def test_a_failure_gives_a_verdict_and_status_1(monkeypatch, tmp_path, capsys):
    false = Claim(
        "false", "It is small.", "nobody", lambda trial: [finding("it", [1, 2, 3], most=3)]
    )
    monkeypatch.setattr(runner, "select", lambda names: [false])
    assert main(["verify", "--out", str(tmp_path)]) == 1
    assert "FAIL" in capsys.readouterr().out
    assert main(["verify", "--out", str(tmp_path), "--json"]) == 1
    (row,) = json.loads(capsys.readouterr().out)["claims"][0]["findings"]
    assert (row["value"], row["least"], row["most"], row["passed"]) == (2, None, 3, False)


def test_the_exponents_interval_covers_the_truth_as_often_as_it_says():
    rng = np.random.default_rng(0)
    sizes = np.array([1, 10, 100])
    fits = [
        exponent(sizes, np.sqrt(sizes)[:, None] * rng.gamma(4, size=(3, 30))) for _ in range(400)
    ]
    assert np.mean([fit.low <= 0.5 <= fit.high for fit in fits]) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_proportions_against_scipy(hits):
    expected = scipy.stats.binomtest(hits, 20).proportion_ci()
    assert proportion(hits, 20)[1:] == pytest.approx(tuple(expected))
