"""The policies that ship with the package. New weights get a new file, and a new version."""

from pathlib import Path

from fbg_agents.engine.players import Player
from fbg_agents.learned import policy_file

_FOLDER = Path(__file__).with_name("weights")
FILES = {
    "ppo-hidden": _FOLDER / "ppo-hidden-v1.npz",
    "ppo-informed": _FOLDER / "ppo-informed-v1.npz",
    "generalist": _FOLDER / "generalist-v2.npz",
}
STATIONARY_GENERALIST = _FOLDER / "generalist-v1.npz"
"""A generalist that was trained on i.i.d. losses alone. Training starts from its weights."""


def ppo_hidden(*, deterministic: bool = False) -> Player:
    """A PPO policy on per-arm statistics, trained on MetaHidden; it plays any number of arms.

    It never reads the graph and has no guarantee. It has learned that means are uniform on [0, 1]
    and episodes short, and does worse where they are not. Retrain it with
    ``fbg train meta-hidden --steps 30000000``.

    Args:
        deterministic: Play the likeliest arm, in place of a sample. Ties are random.
    """
    return _player("ppo-hidden", deterministic, True)


def ppo_informed(*, deterministic: bool = False, graph: bool = True) -> Player:
    """A PPO policy that reads the graph, trained on MetaStar; it plays any number of arms.

    It has no guarantee, and has seen only directed stars. Retrain it with
    ``fbg train meta-star --steps 20000000``.

    Args:
        deterministic: Play the likeliest arm, in place of a sample. Ties are random.
        graph: False shows it a graph without edges, to measure what reading the graph is worth.
    """
    return _player("ppo-informed", deterministic, graph)


def _player(name: str, deterministic: bool, graph: bool) -> Player:
    from fbg_agents.learned.scoring.shared_network import SharedAgent, SharedPlayer

    return SharedPlayer(SharedAgent(policy_file.read(FILES[name]), deterministic, graph))
