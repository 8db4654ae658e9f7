"""Algorithms for i.i.d. losses, and simple baselines."""

from collections.abc import Callable

from fbg_agents.core.agent import Agent
from fbg_agents.stochastic.alpha_elimination import AlphaElimination
from fbg_agents.stochastic.alpha_sample import AlphaSample
from fbg_agents.stochastic.epsilon_greedy_lp import EpsilonGreedyLP
from fbg_agents.stochastic.gaussian_thompson import GaussianTSN
from fbg_agents.stochastic.greedy import GreedyN
from fbg_agents.stochastic.ids import IDSN, IDSNLP
from fbg_agents.stochastic.kl_ucb import KLUCB
from fbg_agents.stochastic.layering import IndependentSetElimination, LayeredUCBN
from fbg_agents.stochastic.loopless import ExploreThenCommit, LooplessElimination
from fbg_agents.stochastic.max_n import TSMaxN, UCBMaxN
from fbg_agents.stochastic.phased_lp import PhasedLPElimination
from fbg_agents.stochastic.thompson import TSN, ThompsonSampling
from fbg_agents.stochastic.ts_u import TSU
from fbg_agents.stochastic.ucb import UCB1, UCBN
from fbg_agents.stochastic.ucb_lp import UCBLP
from fbg_agents.stochastic.uniform import Uniform

__all__ = [
    "IDSN",
    "IDSNLP",
    "KLUCB",
    "TSN",
    "TSU",
    "UCB1",
    "UCBLP",
    "UCBN",
    "AlphaElimination",
    "AlphaSample",
    "EpsilonGreedyLP",
    "ExploreThenCommit",
    "GaussianTSN",
    "GreedyN",
    "IndependentSetElimination",
    "LayeredUCBN",
    "LooplessElimination",
    "PhasedLPElimination",
    "TSMaxN",
    "ThompsonSampling",
    "UCBMaxN",
    "Uniform",
]

NAMES: dict[str, Callable[..., Agent]] = {
    "ucb1": UCB1,
    "ucb-n": UCBN,
    "ts": ThompsonSampling,
    "ts-n": TSN,
    "gaussian-ts-n": GaussianTSN,
    "greedy-n": GreedyN,
    "alpha-elimination": AlphaElimination,
    "epsilon-greedy-lp": EpsilonGreedyLP,
    "ucb-lp": UCBLP,
    "kl-ucb": KLUCB,
    "ucb-maxn": UCBMaxN,
    "ts-maxn": TSMaxN,
    "ts-u": TSU,
    "ids-n": IDSN,
    "idsn-lp": IDSNLP,
    "layered-ucb-n": LayeredUCBN,
    "independent-set-elimination": IndependentSetElimination,
    "phased-lp-elimination": PhasedLPElimination,
    "loopless-elimination": LooplessElimination,
    "explore-then-commit": ExploreThenCommit,
    "uniform": Uniform,
}
