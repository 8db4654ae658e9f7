"""The arm-shared network as a Stable-Baselines3 policy."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from fbg_agents.learned.arm_network import VALUE_WIDTH, ArmNetwork
from fbg_agents.learned.wrapping import brief
from fbg_gym.envs.stats import has_graph, is_stats
from fbg_gym.errors import InputError, check_int


class SharedArmPolicy(ActorCriticPolicy):
    """An actor-critic policy, for PPO or A2C, whose one network scores every arm.

    It needs ``observation="stats"``. Each arm's logit comes from its own statistics, its distance
    from the leading arm and the time left. If the observation holds a graph, each arm also sums
    messages from the arms that it reveals, so the policy can learn to pay for a revealing arm.

    Relabelling the arms relabels the probabilities, and no weight depends on their number: a
    model trained at 10 arms plays 50, in ``compare`` or after ``load_state_dict``.

    Args:
        width: The size of the hidden layers, given through ``policy_kwargs``.

    Example:
        >>> import gymnasium as gym
        >>> from stable_baselines3 import PPO
        >>> model = PPO(SharedArmPolicy, gym.make("FeedbackGraph-Hidden-v0", observation="stats"))
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        width: int = 16,
        **options: Any,
    ) -> None:
        self.width = check_int("width", width)
        n_arms = int(action_space.n) if isinstance(action_space, spaces.Discrete) else 0
        if not is_stats(observation_space, n_arms):
            raise InputError(
                "SharedArmPolicy reads only observation='stats' of the standard setting, with "
                "losses in [0, 1] and no switching cost, and neither stacked nor normalised. This "
                f"env gives {brief(observation_space)}; SB3's own policies can read that."
            )
        if options.get("net_arch"):
            raise InputError("SharedArmPolicy takes no net_arch; set width instead.")
        options["net_arch"] = []
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        n_arms = int(self.action_space.n)  # type: ignore[attr-defined]
        network = ArmNetwork(self.width, has_graph(self.observation_space, n_arms))
        self.mlp_extractor = _Heads(network, n_arms)  # type: ignore[assignment]
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(VALUE_WIDTH, 1)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"width": self.width}


class _Heads(nn.Module):
    """The network behind the interface of SB3's ``MlpExtractor``."""

    def __init__(self, network: ArmNetwork, n_arms: int) -> None:
        super().__init__()
        self.network = network
        self.n_arms = n_arms

    def forward(self, stats: Tensor) -> tuple[Tensor, Tensor]:
        features, lead, graph = self.network.read(stats, self.n_arms)
        return self.network.logits(features, graph), self.network.summary(features, lead, graph)

    def forward_actor(self, stats: Tensor) -> Tensor:
        features, _, graph = self.network.read(stats, self.n_arms)
        return self.network.logits(features, graph)

    def forward_critic(self, stats: Tensor) -> Tensor:
        return self.network.summary(*self.network.read(stats, self.n_arms))
