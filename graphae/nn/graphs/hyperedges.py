"""The encoder of a heterogeneous hypergraph, in which each node's neighbours of every type are one hyperedge."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Batch, Pass
from graphae.nn.perceptron import Perceptron
from graphae.ops.csr import Csr, Pattern
from graphae.ops.features import Features, drop, project

# Input rows have a length near 1, however wide. Under Glorot's smaller weights, or under the prior's full noise, they
# would long go unheard beside the groups' sizes.
_FIRST_DEVIATION = 0.3
_FIRST_LOG_STD = -2.0


class Groups(NamedTuple):
    """Each hyperedge's members, grouped by their role. Only groups that have members exist.

    Role 0 is the node itself. View v's roles are 2v + 1 for the sources of a node's edges, and 2v + 2 for their targets
    where those differ: in a directed or bipartite view.

    Attributes:
        members: (groups, 2 x nodes) weights over the square root of the group's size. Node i stands in column 2i as
            itself, and in 2i + 1 as another's member.
        roles: A role per group.
        log_sizes: The logarithm of each group's size.
        of_nodes: (nodes, groups): which groups are whose.
    """

    members: Csr
    roles: Tensor
    log_sizes: Tensor
    of_nodes: Pattern

    @classmethod
    def of(cls, batch: Batch) -> Self:
        count, num_roles = batch.adjacency.num_nodes, 2 * len(batch.views) + 1
        nodes = torch.arange(count, device=batch.adjacency.edges.ends.device)
        entries = [(nodes * num_roles, 2 * nodes, torch.ones_like(nodes, dtype=torch.float32))]
        for number, view in enumerate(batch.views):
            adjacency = view.adjacency
            (sources, targets), weights = adjacency.edges.ends, adjacency.edge_weight[: len(adjacency.edges)]
            role, ends_differ = 2 * number + 1, adjacency.directed or adjacency.bipartite
            entries.append((targets * num_roles + role, 2 * sources + 1, weights))
            entries.append((sources * num_roles + role + ends_differ, 2 * targets + 1, weights))
        keys, columns, weights = map(torch.cat, zip(*entries, strict=True))
        sizes = torch.bincount(keys, minlength=count * num_roles)
        present = sizes.nonzero().flatten()
        groups, sizes = ((sizes > 0).cumsum(0) - 1).index_select(0, keys), sizes[present].float()
        members = Csr.from_entries(groups, columns, weights, (len(present), 2 * count)).scaled(rows=sizes.rsqrt())
        numbers = torch.arange(len(present), device=nodes.device)
        of_nodes, _ = Pattern.grouping(present // num_roles, numbers, (count, len(present)))
        return cls(members, present % num_roles, sizes.log(), of_nodes)


class HyperedgeAttention(nn.Module):
    """Embeds each group of a hyperedge's members, and weighs the groups by attention (Fan et al. 2021)."""

    def __init__(self, in_channels: int, out_channels: int, roles: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_channels, 2 * out_channels)).T)
        self.role_scales = nn.Parameter(torch.ones(roles, out_channels))
        self.role_shifts = nn.Parameter(torch.zeros(2 * roles, out_channels))
        self.scorer = Perceptron([out_channels, max(1, out_channels // 2), 1], "tanh").starting_at_zero()

    def forward(self, x: Features, groups: Groups) -> Tensor:
        embedded = self.embed(x, groups)
        return self.attend(embedded, groups) @ embedded

    def embed(self, x: Features, groups: Groups) -> Tensor:
        sums = groups.members @ project(x, self.weight).reshape(groups.members.shape[1], -1)
        roles = F.one_hot(groups.roles, len(self.role_scales)).float()
        shifts = torch.cat([roles, roles * groups.log_sizes[:, None]], dim=1) @ self.role_shifts
        return shifts.addcmul(sums, roles @ self.role_scales).tanh()

    def attend(self, embedded: Tensor, groups: Groups) -> Csr:
        """(nodes, groups) shares, which sum to 1 for each node."""
        return Csr(groups.of_nodes, groups.of_nodes.softmax(self.scorer(embedded).flatten()))


class HyperedgeEncoder(nn.Module):
    """`HyperedgeAttention` through `widths`, on a batch of this many `views`; then `dim` means and log deviations."""

    def __init__(self, widths: Sequence[int], dim: int, views: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = dropout
        self.layers = nn.ModuleList(HyperedgeAttention(*pair, 2 * views + 1) for pair in pairwise(widths))
        self.head = nn.Linear(widths[-1], 2 * dim)
        for first in self.layers[:1]:
            nn.init.normal_(cast(Tensor, first.weight), std=_FIRST_DEVIATION)
        self.head.bias.data[dim:] = _FIRST_LOG_STD

    def forward(self, record: Pass) -> Tensor:
        x, groups = record.visible.x, Groups.of(record.visible)
        for layer in self.layers:
            x = layer(drop(x, self.dropout) if self.training else x, groups)
        return project(x, self.head.weight) + self.head.bias
