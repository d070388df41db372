"""A graph's edges as tensors, and the matrices that layers aggregate with, each built on first use."""

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from graphae.ops.csr import Csr, Pattern
from graphae.ops.overlap import row_overlaps
from graphae.ops.pairs import Pairs


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Distinct edges without self-loops, an undirected one held once.

    Messages flow from source to target, so every matrix here has a row per target.
    """

    edges: Pairs
    weights: Tensor | None = None
    directed: bool = False
    _by_heads: dict[int, tuple[Pattern, Tensor]] = field(default_factory=dict, init=False, repr=False)

    @property
    def num_nodes(self) -> int:
        return self.edges.num_nodes

    def __getitem__(self, selection: Tensor) -> "Adjacency":
        weights = None if self.weights is None else self.weights[selection]
        return Adjacency(self.edges[selection], weights, self.directed)

    @cached_property
    def edge_index(self) -> Tensor:
        """The edges in PyG's form, with both directions of an undirected one."""
        ends = self.edges.ends
        return ends if self.directed else torch.cat([ends, ends.flip(0)], dim=1)

    @cached_property
    def edge_weight(self) -> Tensor:
        """A weight per column of `edge_index`."""
        if self.weights is None:
            return torch.ones(self.edge_index.shape[1], device=self.edge_index.device)
        return self.weights if self.directed else self.weights.repeat(2)

    @cached_property
    def matrix(self) -> Csr:
        """A."""
        sources, targets = self.edge_index
        return Csr.from_entries(targets, sources, self.edge_weight, (self.num_nodes, self.num_nodes))

    @cached_property
    def mean(self) -> Csr:
        """D^-1 A."""
        return self.matrix.scaled(rows=self.matrix.row_sums().reciprocal())

    @cached_property
    def looped(self) -> Csr:
        """A + I, with each row's loop last."""
        nodes = torch.arange(self.num_nodes, device=self.edge_index.device)
        sources, targets = torch.cat([self.edge_index, nodes.expand(2, -1)], dim=1)
        values = torch.cat([self.edge_weight, self.edge_weight.new_ones(self.num_nodes)])
        return Csr.from_entries(targets, sources, values, (self.num_nodes, self.num_nodes))

    @cached_property
    def normalized(self) -> Csr:
        """D^-1/2 (A + I) D^-1/2, with the degrees of A + I."""
        scale = self.looped.row_sums().rsqrt()
        return self.looped.scaled(scale, scale)

    @cached_property
    def transition(self) -> Csr:
        """D^-1 (A + I), with the degrees of A + I."""
        return self.looped.scaled(rows=self.looped.row_sums().reciprocal())

    @cached_property
    def mean_looped_weights(self) -> Tensor:
        """The values of `looped`, but each loop weighs the mean of its node's edges, as PyG's GAT has it."""
        means = self.matrix.row_sums() / self.matrix.pattern.pointers.diff().clamp(min=1)
        return self.looped.values.index_copy(0, self.looped.pattern.pointers[1:] - 1, means)

    @cached_property
    def proximity(self) -> Tensor:
        """(T + T^2) / 2 at the entries of `looped`, where T is `transition`."""
        step, pattern = self.transition, self.looped.pattern
        entries = torch.stack([pattern.rows, pattern.columns], dim=1).cpu().numpy()
        two_steps = row_overlaps(step.to_scipy(), step.T.to_scipy(), entries)
        return (step.values + torch.from_numpy(two_steps).to(step.values)) / 2

    def by_heads(self, heads: int) -> tuple[Pattern, Tensor]:
        """`looped` once per head, on nodes numbered `node * heads + head`; and each entry's place in `looped`.

        Attention with several heads is then attention with one, on this larger graph.
        """
        if heads not in self._by_heads:
            single, size = self.looped.pattern, self.num_nodes * heads
            head = torch.arange(heads, device=single.columns.device)
            rows, columns = (
                (nodes[:, None] * heads + head).flatten() for nodes in (single.rows, single.columns)
            )
            pattern, order = Pattern.grouping(rows, columns, (size, size))
            self._by_heads[heads] = pattern, order // heads
        return self._by_heads[heads]
