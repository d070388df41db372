"""Batches for a model whose nodes gather from those that they link to."""

from dataclasses import replace

from graphae.models.graphs.batching import Batching
from graphae.ops.outward import OutwardSampler
from graphae.training.sampled import SampledGraph, Sampling


class OutwardBatching(Batching):
    def sampled_graph(self, sampling: Sampling) -> SampledGraph:
        turned = replace(self.graph, edges=self.graph.edges[:, ::-1]) if self.graph.directed else self.graph
        sampled = Batching(self.model, turned, self.device).sampled_graph(sampling)
        return replace(sampled, sampler=OutwardSampler(sampled.sampler.matrix, sampled.sampler.weighted, self.device))
