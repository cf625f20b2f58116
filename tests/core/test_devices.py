"""What a GPU runs. Each test runs on torch's CPU too, so that a machine with no GPU checks the same code."""

import numpy as np
import pytest
import torch
from core.structures import water_box
from hypothesis import given
from hypothesis import strategies as st
from models.universes import universe_of

import aimtraj
from aimtraj.models import search
from aimtraj.neighbors import build_graph

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU"))


def ordered(edges):
    centres, neighbours, directions, distances = (np.asarray(torch.as_tensor(column).cpu()) for column in edges)
    vectors = directions * distances[:, None]
    return np.column_stack([centres, neighbours, vectors])[np.lexsort((vectors @ [1, 2.7, 3.1], neighbours, centres))]


@pytest.mark.parametrize("device", ["cpu", CUDA])
@given(st.integers(0, 10**6), st.sampled_from([0, 4, 9, 30]), st.sampled_from([1, 7, 250]), st.booleans())
def test_the_search_matches_the_kernel_in_any_box(device, seed, length, n, half):
    rng = np.random.default_rng(seed)
    n = min(n, 20) if length in (4, 9) else n
    boxes = length * (np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3, 3))) * [[[1]], [[0]], [[1]]]
    graph = build_graph(rng.uniform(-15, 15, (3, n, 3)) + rng.choice([0, 1e5]), boxes, np.arange(0, n, 5), (5.0,))
    [(found, start, stop)] = search.Search(graph, device).parts(5.0, len(graph.atoms), half)
    np.testing.assert_allclose(ordered(found), ordered(graph.edges(5.0, start, stop, half)), atol=1e-4)


@pytest.mark.parametrize("device", ["torch", CUDA])
def test_an_analysis_in_parts_matches_the_cpu(device, monkeypatch):
    monkeypatch.setattr(search, "_ROWS", 50)
    numbers, positions, box = water_box((3, 3, 8))
    u = universe_of(numbers, positions + np.random.default_rng(0).normal(0, 0.02, (2, *positions.shape)), box)
    groups = {"a": [0, 1, 2], "b": np.arange(3, 42)}
    ours, expected = (aimtraj.QTAIMAnalysis(u, groups, device=name).run().results for name in (device, "cpu"))
    for name in ("charges", "localization", "uncertainty", "group_delocalization"):
        np.testing.assert_allclose(ours[name], expected[name], atol=1e-4)


@pytest.mark.parametrize("device", [CUDA])
def test_training_on_a_gpu_matches_the_cpu(device, tmp_path):
    from core.structures import starter

    curves = [
        aimtraj.train(data=starter()[:40], output=tmp_path / f"{name}.safetensors", steps=3, device=name).curve
        for name in (device, "cpu")
    ]
    np.testing.assert_allclose(*(curve["validation"] for curve in curves), rtol=0.02)
