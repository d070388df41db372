"""The terms that describe pairs, family by family, computed from the visible edges alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn import functional as F

from graphae.nn.pair_terms import PairTerms, Term, closeness, logarithm
from graphae.ops.csr import Csr
from graphae.ops.features import Matrix
from graphae.ops.neighbours import nearest
from graphae.ops.overlap import in_blocks
from graphae.ops.products import Factor, Product
from graphae.ops.spectral import eigenpairs, whiten
from graphae.ops.walks import Walks, at_least, scaled, selected, shares, with_values

_WALK_LENGTH = 5
_WIDEST_REACH = 128
_WALK_ENTRIES = 1 << 25
_LEAST_CHANCE = 1 / 300
_SMOOTHING_HOPS = (4, 16, 64)
_RANKS = (64, 512)
_SPECTRUM_CELLS = 1 << 25
# In mean degrees. The squared eigenvalues of a random graph end at about four.
_RIDGES = (2, 16)
_LOOKALIKES = 10
_LEAST_WORD_WEIGHT = 0.02
_WORDS_PER_BLOCK = 1 << 23


@dataclass(frozen=True, eq=False)
class NodeFacts:
    """What is known of the nodes whichever edges are hidden.

    Attributes:
        seeds: A random uint64 per node, from which its random codes grow.
        side: Which side of a bipartite graph each node is on.
        x: The scaled features, if there are any.
        topics: Unit rows of their leading principal components.
    """

    seeds: np.ndarray
    side: np.ndarray
    x: Matrix | None = None
    topics: Tensor | None = None

    @cached_property
    def whole(self) -> Factor:
        """The features as unit rows. Dense ones gain a constant, so that their cosine also reflects magnitude."""
        return _unit_rows(self.x.to_scipy() if isinstance(self.x, Csr) else F.pad(self.x, (0, 1), value=1))

    @cached_property
    def lookalikes(self) -> sparse.csr_array:
        return nearest(self.topics, _LOOKALIKES)


@dataclass(frozen=True, eq=False)
class PairView:
    """A graph with some of its edges visible."""

    PLACE_WIDTH = 64

    adjacency: sparse.csr_array
    directed: bool
    nodes: NodeFacts

    @cached_property
    def terms(self) -> PairTerms:
        terms = self._neighbour_terms() + self._walk_terms() + self._distance_terms() + self._low_rank_terms()
        if self.directed:
            terms += self._direction_terms()
        if self.nodes.x is not None:
            terms += self._feature_terms(self.nodes) + self._lookalike_terms(self.nodes)
        return terms

    @cached_property
    def content(self) -> Tensor:
        """What the encoder reads: the topics, or else random codes, mixed with the neighbours'."""
        return self._places[0] if self.nodes.x is None else F.normalize(self._smoothing @ self.nodes.topics)

    @property
    def landmarks(self) -> list[Tensor]:
        """Codes in which a node's likely partners are near it."""
        return [self.content] if self.nodes.x is None else [self.nodes.topics, self.content]

    @property
    def nearby(self) -> sparse.csr_array:
        """How often a short walk from each node visits the nodes that it visits most."""
        return self._walked[1]

    def _neighbour_terms(self) -> PairTerms:
        links, degrees, step = self._links, self._degrees, self._step
        two_steps = self._walked[0]
        closure = two_steps.multiply(links).sum(1)
        popularity, returns = np.log1p(degrees), two_steps.diagonal()
        nearby_popularity = step @ popularity
        return PairTerms(
            mutual=[
                Term(Product(links), logarithm(1)),
                Term(Product(scaled(self._ties, columns=degrees.clip(1) ** -0.5)), logarithm(0.03)),
                Term(Product(scaled(links, columns=np.sqrt(closure))), logarithm(0.1)),
            ],
            traits=[
                *(popularity, degrees == 0, np.log1p(self._ties.sum(1)), self.nodes.side),
                *(np.sqrt(closure), closure * degrees / (degrees - 1).clip(1), returns),
                *(nearby_popularity, np.sqrt((step @ popularity**2 - nearby_popularity**2).clip(0) + 1e-3)),
                *(step @ trait for trait in (closure, returns, nearby_popularity)),
            ],
        )

    def _walk_terms(self) -> PairTerms:
        """The chances that walks from the two ends meet, relative to how often walks are at that node anyway."""
        two_steps, visits = self._walked
        root = np.sqrt(self._degrees.clip(1))
        one, two, many = (scaled(walk, root, 1 / root) for walk in (self._step, two_steps, visits))
        squash = logarithm(1e-3)
        return PairTerms(
            mutual=[Term(Product(at_least(two, _LEAST_CHANCE)), squash), Term(Product(many), squash)],
            one_way=[Term(Product(two, one), squash), Term(Product(visits, self._identity), squash)],
            traits=[visits.diagonal(), np.log(visits.power(2).sum(1) + 1e-3)],
        )

    def _distance_terms(self) -> PairTerms:
        """How near the ends are, beyond the reach of short walks."""
        count, components = connected_components(self._links, directed=False)
        members = sparse.csr_array(
            (np.ones(len(components), np.float32), components, self._identity.indptr), (len(components), count)
        )
        return PairTerms(
            mutual=[Term(Product(members)), *(Term(Product(place), closeness) for place in self._places)],
            traits=[np.log(np.bincount(components))[components]],
        )

    def _low_rank_terms(self) -> PairTerms:
        """The adjacency as a ridge-regularised linear autoencoder rebuilds it (Steck 2019), from eigenvectors."""
        size, mean_degree = len(self.nodes.seeds), max(1.0, float(self._degrees.mean()))
        rank = min(int(np.clip(mean_degree, *_RANKS)), size, max(8, _SPECTRUM_CELLS // size))
        values, vectors = eigenpairs(Csr.from_scipy(self._links).__matmul__, _signs(self.nodes.seeds, rank), rounds=6)
        terms = PairTerms(mutual=[Term(Product(F.normalize(vectors * values)))])
        for ridge in _RIDGES:
            gains = values.square() / (values.square() + ridge * mean_degree)
            leverage = vectors.square() @ gains
            # Dividing by 1 - leverage forbids a node to rebuild itself.
            rebuilt = Product(vectors * (values * gains) / (1.001 - leverage[:, None]), vectors)
            terms += PairTerms(one_way=[Term(rebuilt, logarithm(0.1))], traits=[leverage.sqrt()])
        return terms

    def _direction_terms(self) -> PairTerms:
        outward = with_values(self.adjacency, np.ones(self.adjacency.nnz))
        inward = sparse.csr_array(outward.T)
        out_degrees, in_degrees = (np.log1p(np.diff(links.indptr)) for links in (outward, inward))
        forward, backward = shares(outward), shares(inward)
        return PairTerms(
            mutual=[Term(Product(outward), logarithm(1)), Term(Product(inward), logarithm(1))],
            one_way=[Term(Product(outward, inward), logarithm(1)), Term(Product(inward, self._identity))],
            traits=[
                *(out_degrees, in_degrees, out_degrees == 0, in_degrees == 0, forward.multiply(inward).sum(1)),
                *(step @ degrees for step in (forward, backward) for degrees in (out_degrees, in_degrees)),
            ],
        )

    def _feature_terms(self, features: NodeFacts) -> PairTerms:
        whole, topics = features.whole, features.topics
        mixed = self._mixed(whole)
        near, middle, far = _smoothed(self._smoothing, topics, (2, 4, 8))
        spaces = topics, self.content, near, far, F.normalize(whiten(self.content)), F.normalize(whiten(middle))
        return PairTerms(
            mutual=[Term(Product(space)) for space in (whole, mixed, *spaces)],
            one_way=[Term(Product(whole, mixed)), Term(Product(topics, near))],
            traits=[
                torch.linalg.vecdot(topics, Csr.from_scipy(self._step) @ topics),
                torch.linalg.vecdot(topics, far),
                (self._smoothing @ topics).norm(dim=1),
                np.log1p(np.asarray(abs(whole).sum(1))),
            ],
        )

    def _lookalike_terms(self, features: NodeFacts) -> PairTerms:
        """Walks that may also jump to a node with similar features, and so cross between components."""
        likeness = features.lookalikes.power(2)
        jumps = shares(likeness + likeness.T)
        joined = self._ties + jumps + self._identity
        walks = Walks(joined, _WIDEST_REACH // 4, _WALK_ENTRIES)
        two_steps = _gathered(walks, 2)[0]
        spaces = _smoothed(Csr.from_scipy(walks.step), features.topics, (2, 8))
        return PairTerms(
            mutual=[
                Term(Product(walks.step), logarithm(1e-3)),
                Term(Product(at_least(two_steps, _LEAST_CHANCE)), logarithm(1e-4)),
                *(Term(Product(space)) for space in spaces),
            ],
            traits=[features.lookalikes.sum(1)],
        )

    def _mixed(self, whole: Factor) -> Factor:
        """The whole features mixed with the neighbours', less the faint ones."""
        if isinstance(whole, Tensor):
            return _unit_rows(self._smoothing @ whole)
        smoothing = self._smoothing.to_scipy()
        blocks = in_blocks(np.arange(whole.shape[0]), self._links @ np.diff(whole.indptr), _WORDS_PER_BLOCK)
        mixed = (_unit_rows(smoothing[rows] @ whole) for rows in blocks)
        return sparse.vstack([selected(part, abs(part.data) >= _LEAST_WORD_WEIGHT) for part in mixed], "csr")

    @cached_property
    def _ties(self) -> sparse.csr_array:
        """The symmetric weights, tempered so that a few heavy edges do not drown the rest."""
        both_ways = self.adjacency.maximum(self.adjacency.T) if self.directed else self.adjacency
        both_ways.sum_duplicates()
        return with_values(both_ways, np.sqrt(both_ways.data))

    @cached_property
    def _links(self) -> sparse.csr_array:
        return with_values(self._ties, np.ones(self._ties.nnz, np.float32))

    @cached_property
    def _degrees(self) -> np.ndarray:
        return np.diff(self._ties.indptr).astype(np.float32)

    @cached_property
    def _identity(self) -> sparse.csr_array:
        return sparse.eye_array(len(self.nodes.seeds), dtype=np.float32, format="csr")

    @cached_property
    def _step(self) -> sparse.csr_array:
        return shares(self._ties)

    @cached_property
    def _walked(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        return _gathered(Walks(self._ties, _WIDEST_REACH, _WALK_ENTRIES), _WALK_LENGTH)

    @cached_property
    def _smoothing(self) -> Csr:
        looped = self._ties + self._identity
        scale = looped.sum(1) ** -0.5
        return Csr.from_scipy(scaled(looped, scale, scale))

    @cached_property
    def _places(self) -> list[Tensor]:
        """Random codes, smoothed more and more: their cosines fall with distance, each on its own scale."""
        step = Csr.from_scipy(shares(self._ties + self._identity))
        return _smoothed(step, _signs(self.nodes.seeds, self.PLACE_WIDTH), _SMOOTHING_HOPS)


def _gathered(walks: Walks, length: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """For every start: the chances after two steps, and the frequent visits within `length`."""
    two_steps, visits = [], []
    for rows in walks.blocks(np.arange(len(walks.degrees))):
        first, second, *later = walks.starting_at(rows, length)
        two_steps.append(second)
        visits.append(at_least(sum(later, first + second), _LEAST_CHANCE))
    return sparse.vstack(two_steps, "csr"), sparse.vstack(visits, "csr")


def _smoothed(step: Csr, codes: Tensor, hops: tuple[int, ...]) -> list[Tensor]:
    """Unit rows after each of these numbers of hops."""
    kept = []
    for hop in range(1, hops[-1] + 1):
        codes = step @ codes
        if hop in hops:
            kept.append(F.normalize(codes))
    return kept


def _signs(seeds: np.ndarray, width: int) -> Tensor:
    """A row of random signs for each seed, whatever the other seeds are (SplitMix64)."""
    words = seeds[:, None] + np.arange(1, 2 + width // 64, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
    return torch.from_numpy(np.unpackbits(words.view(np.uint8), axis=1, count=width)).float().mul_(2).sub_(1)


def _unit_rows(x: Factor) -> Factor:
    return F.normalize(x) if isinstance(x, Tensor) else scaled(x, rows=x.power(2).sum(1).clip(1e-24) ** -0.5)
