"""With contexts too, a graph saves exploration, and most where the arms are many."""

from fbg_agents.results.plot_style import COLOURS
from fbg_agents.verify.claim import Claim, Finding, Trial, finding
from fbg_agents.verify.claims.settings_common import beats, plot_panels

STOCK, AUCTION = "FeedbackGraph-ContextualInventory-v0", "FeedbackGraph-FirstPrice-v0"


def _contextual(trial: Trial) -> list[Finding]:
    seeds = trial.size(8, 40)
    agents = ["squarecb-g", "squarecb"]
    coarse, fine = (
        trial.compare(STOCK, agents, seeds=seeds, env_kwargs={"n_arms": k}) for k in (11, 101)
    )
    auction = trial.compare(AUCTION, ["squarecb-ug", "squarecb"], seeds=seeds)
    panels = {"11 stock levels": coarse, "101 stock levels": fine, "An auction, 11 bids": auction}
    colours = dict(zip([*agents, "squarecb-ug"], COLOURS, strict=False))
    plot_panels(trial, panels, colors=colours)
    growth = {name: fine.final_regret(name) / coarse.final_regret(name).mean() for name in agents}
    return [
        beats(coarse, "squarecb-g", "squarecb", 2, "11 levels"),
        beats(fine, "squarecb-g", "squarecb", 5, "101 levels"),
        finding("squarecb-g: 101 levels over 11", growth["squarecb-g"], most=2),
        finding("squarecb: 101 levels over 11", growth["squarecb"], least=2),
        beats(auction, "squarecb-ug", "squarecb", 10, "auction"),
    ]


CLAIMS = [
    Claim(
        "contextual-graphs",
        "SquareCB.G beats SquareCB, which ignores the graph, and finer stock levels cost it far "
        "less. SquareCB.UG beats it in a first-price auction, whose graph comes after the bid.",
        "Zhang et al. 2023 and 2024; the instances and margins are ours",
        _contextual,
    )
]
