"""Figures from papers, which a run must meet within sampling error."""

import pytest

import fbg_agents
from fbg_gym.losses import Bernoulli
from support import INFORMED


def uniform_means(rng):
    return {"losses": Bernoulli(rng.random(10))}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "seeds", "published"), [("ucb1", 1000, 130.7), ("ids-n", 600, 18.0)]
)
def test_russo_and_van_roy(agent, seeds, published):
    """Learning to optimize via information-directed sampling, arXiv 1403.5556, section 7.1."""
    options = {"instance": uniform_means, "graph": "bandit:10", "horizon": 1000}
    results = fbg_agents.compare(INFORMED, [agent], seeds=seeds, workers=1, env_kwargs=options)
    regret = results.final_regret(agent)
    standard_error = regret.std(ddof=1) / seeds**0.5
    assert standard_error < 0.07 * published
    assert regret.mean() == pytest.approx(published, abs=3 * standard_error)
