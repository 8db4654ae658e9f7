"""Algorithms for i.i.d. losses, and simple baselines."""

from collections.abc import Callable

from fbg_agents.agent import Agent
from fbg_agents.stochastic.alpha_elimination import AlphaElimination
from fbg_agents.stochastic.alpha_sample import AlphaSample
from fbg_agents.stochastic.epsilon_greedy_lp import EpsilonGreedyLP
from fbg_agents.stochastic.greedy import GreedyN
from fbg_agents.stochastic.thompson import TSN, ThompsonSampling
from fbg_agents.stochastic.ucb import UCB1, UCBN
from fbg_agents.stochastic.ucb_lp import UCBLP
from fbg_agents.stochastic.uniform import Uniform

__all__ = [
    "TSN",
    "UCB1",
    "UCBLP",
    "UCBN",
    "AlphaElimination",
    "AlphaSample",
    "EpsilonGreedyLP",
    "GreedyN",
    "ThompsonSampling",
    "Uniform",
]

NAMES: dict[str, Callable[..., Agent]] = {
    "ucb1": UCB1,
    "ucb-n": UCBN,
    "ts": ThompsonSampling,
    "ts-n": TSN,
    "greedy-n": GreedyN,
    "alpha-elimination": AlphaElimination,
    "epsilon-greedy-lp": EpsilonGreedyLP,
    "ucb-lp": UCBLP,
    "uniform": Uniform,
}
