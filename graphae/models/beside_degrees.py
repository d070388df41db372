"""Features with each node's degree beside them: a sum of centred features does not tell how many were summed."""

from dataclasses import dataclass, replace

from scipy import sparse

from graphae.data.graph import Graph
from graphae.models.degrees import DegreeFeatures, degree_flags
from graphae.models.inputs import Inputs, ScaledFeatures
from graphae.ops.adjacency import Adjacency
from graphae.ops.csr import Csr
from graphae.ops.features import Matrix, as_matrix


@dataclass(frozen=True, eq=False)
class _FeaturesAndDegrees(ScaledFeatures):
    @property
    def width(self) -> int:
        return super().width + DegreeFeatures.width

    def of(self, graph: Graph, adjacency: Adjacency) -> Matrix:
        x = self.scaler.apply(ScaledFeatures(self.scaler, self.encoding).unscaled(graph))
        features = x.to_scipy() if isinstance(x, Csr) else sparse.csr_array(x.numpy())
        return as_matrix(sparse.hstack([features, degree_flags(graph)], "csr"), adjacency.edges.ends.device)


def with_degrees(inputs: Inputs) -> Inputs:
    """These inputs with degrees beside their features, if they have any."""
    if not isinstance(nodes := inputs.nodes, ScaledFeatures):
        return inputs
    return replace(inputs, nodes=_FeaturesAndDegrees(nodes.scaler, nodes.encoding))
