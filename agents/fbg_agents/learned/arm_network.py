"""One small network, applied to every arm. No weight depends on the number of arms.

Tensors are laid out as channels x arms x batch: with few arms and channels, torch's CPU kernels
are faster along the batch than along either.
"""

import torch
from torch import Tensor, nn

from fbg_gym.arrays import Floats
from fbg_gym.envs.stats import PER_ARM, Stats

N_FEATURES = 8
N_MESSAGES = 2
VALUE_WIDTH = 32


class ArmNetwork(nn.Module):
    """Maps ``observation="stats"`` to one logit per arm, and to features for the critic.

    Args:
        width: The size of the actor's two hidden layers.
        reads_graph: Whether each arm hears from the arms that it would reveal.
    """

    def __init__(self, width: int, reads_graph: bool) -> None:
        super().__init__()
        self.reads_graph = reads_graph
        self.embed = _PerArm(N_FEATURES, width)
        self.mix = _PerArm(width, width)
        self.score = _PerArm(width, 1)
        self.score.weight.data *= 0.05  # Play starts out nearly uniform.
        self.sharpness = nn.Parameter(torch.zeros(()))
        if reads_graph:
            self.send = _PerArm(width, N_MESSAGES)
            self.receive = _PerArm(N_MESSAGES, width)
        self.critic_embed = _PerArm(N_FEATURES + reads_graph, VALUE_WIDTH // 2)
        self.critic_mix = nn.Linear(VALUE_WIDTH, VALUE_WIDTH)

    def read(self, stats: Tensor, n_arms: int) -> tuple[Tensor, Tensor, Tensor | None]:
        """Each arm's features, its share of the lead, and the graph without its self-loops."""
        columns = stats.T.contiguous()
        end = PER_ARM * n_arms
        mean, deviation, width = columns[:end].view(PER_ARM, n_arms, -1)
        gap = mean - mean.amin(0)
        lead = torch.exp(-30 * gap)
        lead = lead / lead.sum(0)
        features = [  # Each is scaled to about [-1, 1].
            4 * mean - 1,
            6 * gap - 1,
            10 * deviation - 1,
            3 * width - 1,
            2 * torch.log(1 + gap / deviation) - 1,
            2 * lead,
            (10 * (lead * deviation).sum(0) - 0.5).expand_as(mean),
            (3 * torch.sqrt(1 - columns[end]) - 2).expand_as(mean),
        ]
        graph = None
        if len(columns) > end + 1:
            others = 1 - torch.eye(n_arms, device=stats.device)
            graph = columns[end + 1 :].view(n_arms, n_arms, -1) * others[:, :, None]
        return torch.stack(features), lead, graph

    def logits(self, features: Tensor, graph: Tensor | None) -> Tensor:
        """Batch x arms logits."""
        hidden = self.embed(features).relu()
        mixed = self.mix(hidden)
        if graph is not None:  # Arm u sums what each arm v that it reveals is worth seeing.
            worth = self.send(hidden).sigmoid()
            mixed = mixed + self.receive(torch.log(1 + (graph * worth[:, None]).sum(2)))
        scores: Tensor = self.score(mixed.relu())[0]
        # Good play is nearly deterministic; one factor for all logits lets PPO get there fast.
        return (10 * torch.exp(3 * self.sharpness) * scores).T

    def infer(self, stats: Stats, n_arms: int) -> Floats:
        """The logits in double precision. A missing graph stands for one without edges."""
        with torch.no_grad():
            features, _, graph = self.read(torch.from_numpy(stats.astype(float)), n_arms)
            if self.reads_graph and graph is None:
                graph = features.new_zeros(1, 1, 1)
            return self.logits(features, graph).contiguous().numpy()

    def summary(self, features: Tensor, lead: Tensor, graph: Tensor | None) -> Tensor:
        """The critic's features: the average arm beside the leading arm."""
        if graph is not None:
            features = torch.cat([features, 2 * graph.mean(1)[None]])
        hidden = self.critic_embed(features).relu()
        pooled = torch.cat([hidden.mean(1), 2 * (hidden * lead).sum(1)])
        return torch.relu(self.critic_mix(pooled.T))


class _PerArm(nn.Linear):
    """A linear map of the first axis."""

    def forward(self, input: Tensor) -> Tensor:
        flat = torch.addmm(self.bias[:, None], self.weight, input.flatten(1))
        return flat.view(-1, *input.shape[1:])
