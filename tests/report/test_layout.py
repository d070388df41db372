import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier

from graphae.report.layout import map_positions


@pytest.mark.parametrize("size", [120, 8000])
def test_groups_in_many_dimensions_stay_apart_on_the_plane(size):
    vectors, groups = make_blobs(size, n_features=64, centers=12, cluster_std=6, random_state=0)
    positions = map_positions(vectors.astype(np.float32))
    assert KNeighborsClassifier(3).fit(positions[::2], groups[::2]).score(positions[1::2], groups[1::2]) > 0.97


@pytest.mark.parametrize("vectors", [np.zeros((2, 4)), np.ones((30, 1)), np.eye(3)])
def test_even_equal_vectors_get_places_of_their_own_on_the_map(vectors):
    positions = map_positions(vectors.astype(np.float32))
    assert len(np.unique(positions, axis=0)) == len(vectors)
    assert (positions.min(), positions.max()) == (0, 1)
