import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimtraj.kernels.lattice import nearest_image, reduce_boxes
from aimtraj.neighbors import build_graph


def brute_force(positions, box, cutoff):
    if box.any():
        positions = (positions @ np.linalg.inv(box)) % 1 @ box
        reach = np.ceil(cutoff * np.linalg.norm(np.linalg.inv(box), axis=0)).astype(int) + 1
    else:
        reach = [0, 0, 0]
    found = []
    for image in itertools.product(*(range(-n, n + 1) for n in reach)):
        distances = np.linalg.norm(positions[None] + np.array(image) @ box - positions[:, None], axis=-1)
        i, j = np.nonzero((distances < cutoff) & (distances > 0))
        found += zip(i, j, distances[i, j], strict=True)
    return np.array(sorted(found)).reshape(-1, 3)


def listed(graph, cutoff, frame):
    edges = graph.edges(cutoff)
    own = graph.frames[edges.centres] == frame
    columns = graph.atoms[edges.centres[own]], graph.atoms[edges.neighbours[own]], edges.distances[own]
    return np.array(sorted(zip(*columns, strict=True))).reshape(-1, 3)


@given(st.integers(0, 10**6), st.sampled_from([0, 4, 9, 30]), st.sampled_from([1, 7, 250]))
def test_edges_match_brute_force_in_any_box(seed, length, n):
    rng = np.random.default_rng(seed)
    n = min(n, 20) if length in (4, 9) else n
    boxes = length * (np.eye(3) + rng.uniform(-0.3, 0.3, (2, 3, 3)))
    positions = rng.uniform(-15, 15, (2, n, 3)) + rng.choice([0, 1e5])
    graph = build_graph(positions, boxes)
    for frame in range(2):
        np.testing.assert_allclose(listed(graph, 5.0, frame), brute_force(positions[frame], boxes[frame], 5), atol=2e-6)


def test_far_flung_atoms_need_no_large_grid():
    positions = np.random.default_rng(0).uniform(0, 15, (1, 400, 3))
    positions[0, 200:] += 1e7
    graph = build_graph(positions, np.zeros((1, 3, 3)))
    assert len(graph.rows.cells.starts) < 1000
    np.testing.assert_allclose(listed(graph, 4.0, 0), brute_force(positions[0], np.zeros((3, 3)), 4), atol=2e-6)


def test_shells_hold_only_what_the_centres_depend_on():
    chain = np.zeros((2, 20, 3))
    chain[:, :, 0] = np.arange(20) * 2.0
    graph = build_graph(chain, np.zeros((2, 3, 3)), np.array([10]), (4.5, 2.5))
    assert graph.shells == (2, 10, 14)
    assert sorted(graph.atoms[graph.frames == 1]) == [7, 8, 9, 10, 11, 12, 13]
    assert graph.atoms[graph.centre_rows].tolist() == [[10], [10]]


@given(st.integers(0, 10**6))
def test_nearest_image_in_a_skewed_box(seed):
    rng = np.random.default_rng(seed)
    plain = 10 * (np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3)))
    skewed = np.array([[1, 0, 0], [3, 1, 0], [-2, 4, 1]]) @ plain
    (box,), (inverse,), _ = reduce_boxes(skewed[None])
    vector = rng.uniform(-12, 12, 3)
    images = vector + np.array(list(itertools.product(range(-5, 6), repeat=3))) @ plain
    assert np.linalg.norm(nearest_image(*vector, box, inverse)) == pytest.approx(np.linalg.norm(images, axis=1).min())
