"""Trained SB3 models as agents."""

import functools
import types
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.policies import BasePolicy

from fbg_agents.engine.players import Player
from fbg_agents.learned.policy import SharedArmPolicy
from fbg_agents.learned.policy_file import Saved
from fbg_agents.learned.scoring import training_record
from fbg_agents.learned.scoring.envs import for_scoring
from fbg_agents.learned.scoring.sb3_player import OBSERVATIONS, Rescaling, SB3Player
from fbg_agents.learned.scoring.sb3_probabilities import frozen, uncompiled
from fbg_agents.learned.scoring.shared_network import SharedAgent, SharedPlayer
from fbg_agents.learned.wrapping import Wrapper, check_wrappers
from fbg_gym.envs.stats import has_graph
from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.strings import keywords
from fbg_gym.wrappers import FlatObservation


def from_sb3(
    model: Any,
    *,
    wrappers: Wrapper | Sequence[Wrapper] | None = None,
    vec_wrappers: Wrapper | Sequence[Wrapper] | None = None,
    observation: str | None = None,
    deterministic: bool = False,
    in_sample: bool = False,
) -> Player:
    """Turn a trained SB3 model into an agent for ``compare`` and ``make``.

    The agent holds a copy of the model's weights, plays many seeds with each pass of the network,
    and samples from the agent's own random stream. A value-based model, such as DQN, plays its
    greedy arm. A model from a ranked id plays any problem of the standard setting, and one with a
    ``SharedArmPolicy`` and no wrappers plays any number of arms.

    Args:
        model: A model from stable-baselines3 or sb3-contrib, recurrent or not, or its policy.
        wrappers: The wrappers of its training env, innermost first, as classes or functions of an
            env. ``FlatObservation`` and ``RankedArms`` are inferred, and ``RegretReward`` is left
            out. If the model is known to have had others, it is not scored until they are given
            here; an empty list says that it needs none of them.
        vec_wrappers: Likewise for its ``VecEnv``. By default, ``VecNormalize`` (frozen) and
            ``VecFrameStack`` are copied from the env that the model still holds.
        observation: ``"round"``, ``"stats"`` or ``"ranked"``, where its spaces do not tell.
        deterministic: Play the likeliest arm, in place of a sample.
        in_sample: Let it be scored on seeds, a table or a pinned instance that it trained on.

    Example:
        >>> from stable_baselines3 import A2C
        >>> from fbg_agents import compare
        >>> model = A2C("MlpPolicy", gym.make("FeedbackGraph-Hidden-v0", observation="stats"))
        >>> compare("hidden", [from_sb3(model), "ucb-n"], seeds=3, horizon=20).labels
        ('A2C', 'ucb-n')
    """
    if isinstance(uncompiled(model), BasePolicy):
        model = types.SimpleNamespace(policy=model, label=type(uncompiled(model)).__name__)
    policy = uncompiled(getattr(model, "policy", None))
    if not isinstance(policy, BasePolicy):
        raise InputError(f"from_sb3 takes a stable-baselines3 model, got {model!r}.")
    if not isinstance(policy.action_space, gym.spaces.Discrete):
        raise InputError(f"The model's actions are {policy.action_space}; arms are Discrete.")
    if observation is not None:
        check_choice("observation", observation, OBSERVATIONS)
    check_flag("deterministic", deterministic)
    inner = for_scoring(wrappers)
    missing = training_record.wrappers_it_needs(model) if wrappers is None else []
    if vec_wrappers is None:
        outer = _copied(model)
        lost = not any(isinstance(wrap, Rescaling) for wrap in outer)
        if lost and training_record.saw_rescaled(model, wrapped=bool(inner or missing)):
            raise InputError(
                "The model was trained on rescaled observations, whose statistics it does not "
                "hold. Give from_sb3 vec_wrappers=[lambda envs: VecNormalize.load(path, envs)], "
                "or vec_wrappers=[] if it needs none; for a file, write model.zip:normalize=path."
            )
    else:
        outer = check_wrappers("vec_wrappers", vec_wrappers)
    player: SharedPlayer | SB3Player
    policy = frozen(policy)
    plain = all(wrap is FlatObservation for wrap in inner)
    if type(policy) is SharedArmPolicy and plain and not outer and not missing:
        reads_graph = has_graph(policy.observation_space, int(policy.action_space.n))  # type: ignore[attr-defined]
        arrays = {name: part.numpy() for name, part in policy.state_dict().items()}
        saved = Saved({"reads_graph": reads_graph, "training": {}}, arrays)
        player = SharedPlayer(SharedAgent(saved, deterministic))
    else:
        player = SB3Player(policy, inner, outer, observation, deterministic)
        maskable = "action_masks" in keywords(policy.predict)
        player.needs_masks = maskable and wrappers is None and training_record.has_trained(model)
        player.missing_wrappers = missing
    player.label = getattr(model, "label", type(model).__name__)
    training = training_record.training_of(model)
    player.trained_on = training._replace(in_sample=check_flag("in_sample", in_sample))
    return player


def _copied(model: Any) -> list[Wrapper]:
    """Functions that rebuild the wrappers of its training VecEnv, innermost first."""
    wrappers: list[Wrapper] = []
    for layer in reversed(list(training_record.vec_layers_of(getattr(model, "env", None)))[:-1]):
        if type(layer) is sb3.VecNormalize:
            if layer.norm_obs and not training_record.is_blank(layer):
                wrappers.append(Rescaling(layer))
        elif type(layer) is sb3.VecFrameStack:
            stack = layer.stacked_obs
            wrappers.append(functools.partial(sb3.VecFrameStack, n_stack=stack.n_stack))
        elif not isinstance(layer, sb3.VecMonitor | sb3.VecCheckNan):
            raise InputError(
                f"The model's env is wrapped in {type(layer).__name__}. List what evaluation "
                "needs in from_sb3(model, vec_wrappers=[...])."
            )
    return wrappers
