"""Algorithm 1 of Cohen, Hazan and Koren."""

import math

import numpy as np

from fbg_agents.core.agent import agent_rng
from fbg_agents.engine import loop
from fbg_agents.engine.task import Task
from fbg_agents.results.plot_style import COLOURS, tidy
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.scaling import exponent, plot_scaling
from fbg_gym.arrays import Floats
from fbg_gym.losses import Bernoulli

NAME, LONG = "alpha-elimination", "FeedbackGraph-HiddenLong-v0"
GAP = 0.3  # That of every suboptimal arm of HiddenLong.


def _survivors(trial: Trial) -> list[Finding]:
    # The best arms are noisy, so that too few samples would lose them.
    options = {"losses": Bernoulli(np.linspace(0.4, 1, 30)), "horizon": 150_000}
    game, worst = Task.create(LONG, options).game, {}
    for seed in range(trial.size(8, 200)):
        agent = trial.agent(NAME)
        episode = game.run(seed)
        agent.reset(game.problem, agent_rng(seed))
        means = episode.losses.means
        assert means is not None
        episode.ledger.batch = 400  # Shorter than any phase, so that none goes unseen.
        for _ in loop.play(agent, episode):
            worst[seed, agent.phase - 1] = means[agent.survivors].max() - means.min()
    # After phase 1 the lemma allows a gap of 1, so there is nothing to check.
    phases, gaps = np.transpose([(r, gap) for (_, r), gap in worst.items() if r > 1])
    allowed = {int(r): 4 * 0.5 ** (r + 1) for r in np.unique(phases)}
    ax = trial.figure.add_subplot()
    ax.plot(phases, gaps, ".", color=COLOURS[0], alpha=0.4, label="One run")
    ax.plot(list(allowed), list(allowed.values()), "--", color=COLOURS[3], label="Lemma 8")
    ax.set(xlabel="Phase r", ylabel="Largest gap among its survivors", xticks=list(allowed))
    ax.legend(frameon=False)
    tidy(ax)
    return [
        finding(f"largest gap after phase {r}, in any run", gaps[phases == r].max(), most=bound)
        for r, bound in allowed.items()
    ]


def _regret(trial: Trial) -> list[Finding]:
    def regret(n_arms: int = 64, alpha: int = 4, horizon: int = 60_000) -> Floats:
        options = {"n_arms": n_arms, "horizon": horizon, "env_kwargs": {"alpha": alpha}}
        return trial.compare(LONG, [NAME], seeds=trial.size(12, 60), **options).final_regret(NAME)

    horizons = trial.size([50_000, 150_000, 450_000], [50_000, 500_000, 5_000_000])
    alphas, sizes = [2, 4, 8], [16, 64, 256]
    by_horizon = [regret(horizon=horizon) for horizon in horizons]
    by_alpha = [regret(alpha=alpha) for alpha in alphas]
    by_arms = [regret(n_arms=k) for k in sizes]
    trial.figure.set_size_inches(10, 3.4)
    panels = (
        ("Horizon T", horizons, by_horizon),
        ("alpha", alphas, by_alpha),
        ("Arms K", sizes, by_arms),
    )
    for ax, (name, values, regrets) in zip(trial.figure.subplots(1, 3), panels, strict=True):
        plot_scaling(ax, name, values, {NAME: regrets})
    # The theorems allow K its logarithms: ln K in a sweep's length, and ln 2KT in their number.
    beyond_logs = [
        regrets / (math.log(k) * math.log(2 * k * 60_000))
        for k, regrets in zip(sizes, by_arms, strict=True)
    ]
    findings = [
        finding("exponent of T", exponent(horizons, by_horizon), least=0, most=0.25),
        finding("exponent of alpha", exponent(alphas, by_alpha), least=0.75, most=1.25),
        finding(
            "exponent of K, beyond ln K ln 2KT",
            exponent(sizes, beyond_logs),
            least=-0.25,
            most=0.25,
        ),
    ]
    # Lemmas 10 and 11, with the 256 that their proofs give. All 63 gaps are among the least.
    horizon = horizons[-1]
    by_gaps = 256 * 63 / GAP * math.log(2 * 64 * horizon)
    if by_gaps < GAP * horizon:  # At shorter horizons even the worst play is within the bound.
        findings.append(finding(f"regret at T = {horizon:,}", by_horizon[-1], most=by_gaps))
    return findings


def _worst_case(trial: Trial) -> list[Finding]:
    """Theorem 6's constants exceed any possible regret at these sizes, so only its rate is run."""
    halvings = range(trial.size(3, 4))
    horizons, gaps = [50_000 * 4**i for i in halvings], [GAP / 2**i for i in halvings]
    regrets = [
        trial.compare(
            LONG,
            [NAME],
            seeds=trial.size(8, 30),
            n_arms=20,
            horizon=t,
            losses=f"bernoulli:gap={gap}",
        ).final_regret(NAME)
        for t, gap in zip(horizons, gaps, strict=True)
    ]
    axis = "Horizon T, with the gap falling like 1/sqrt(T)"
    plot_scaling(trial.figure.add_subplot(), axis, horizons, {NAME: regrets})
    share = regrets[-1] / (gaps[-1] * horizons[-1])
    return [
        finding("exponent of T", exponent(horizons, regrets), least=0.4, most=0.65),
        finding("share of the rounds on worse arms", share, most=0.5),
    ]


CLAIMS = [
    Claim(
        "elimination-survivors",
        "With probability 1 - 1/T, the survivors of phase r have gaps of at most 4 eps_r.",
        "Cohen, Hazan and Koren, Lemma 8",
        _survivors,
    ),
    Claim(
        "elimination-regret",
        "On hidden, changing graphs, Algorithm 1's regret is logarithmic in T, and follows alpha "
        "and not K, but for logarithms.",
        "Cohen, Hazan and Koren, Theorem 9",
        _regret,
    ),
    Claim(
        "elimination-worst-case",
        "With gaps tuned to each horizon, its regret grows like sqrt(T), but for logarithms.",
        "Cohen, Hazan and Koren, Theorem 6",
        _worst_case,
    ),
]
