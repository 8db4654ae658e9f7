"""The entry points of the ranked ids: a basic env under ``RankedArms`` and ``RegretReward``."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, VectorEnv

from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import check_flag
from fbg_gym.wrappers import vector
from fbg_gym.wrappers.ranking import SLOTS, suits_dense_graphs
from fbg_gym.wrappers.single import RankedArms, RegretReward

_BASIC_ID = "FeedbackGraph-Informed-v0"
"""The basic ids differ only in their default for ``reveal``, which every ranked id passes on."""
_RANKED_ID = "FeedbackGraph-InformedRanked-v0"


def make(*, slots: int = SLOTS, graph_in_obs: bool = True, **options: Any) -> gym.Env[Any, Any]:
    """The arms ranked in slots, with minus the regret as the reward.

    Any RL library learns here with its defaults, and the model plays any number of arms. It takes
    the options of the basic id, and ``slots``. ``graph_in_obs=False`` ranks the arms without the
    graph, and ``observation=`` changes nothing.
    """
    reads_graph = check_flag("graph_in_obs", graph_in_obs)
    if options.get("observation") == "ranked":
        del options["observation"]
    env = FeedbackGraphEnv(graph_in_obs=False, **options)  # The wrapper reads the sparse graph.
    return RegretReward(RankedArms(env, slots, reads_graph=reads_graph))


make.metadata = FeedbackGraphEnv.metadata  # type: ignore[attr-defined]  # For gymnasium.make.


def make_vec(
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> VectorEnv[Any, Any, Any]:
    """The native vector env, or single envs side by side where a shown graph is large."""
    single = gym.make(_RANKED_ID, **options)
    ranking = single.get_wrapper_attr("ranking")
    if ranking.reads_graph and not suits_dense_graphs(single.get_wrapper_attr("game").n_arms):
        resets = {"autoreset_mode": autoreset_mode}
        return gym.make_vec(_RANKED_ID, num_envs, "sync", resets, **options)
    options.pop("slots", None)
    options["observation"] = "round"
    envs = gym.make_vec(_BASIC_ID, num_envs, autoreset_mode=autoreset_mode, **options)
    ranked = vector.RankedArms(envs, ranking.slots, reads_graph=ranking.reads_graph)
    return vector.RegretReward(ranked)
