"""What a GPU runs. Without one, Triton's interpreter runs the same kernels on the CPU, so their inputs are small."""

import numpy as np
import pytest
import torch
from core.structures import starter, water_box
from hypothesis import given, settings
from hypothesis import strategies as st
from models.universes import universe_of

import aimtraj
from aimtraj.models import search
from aimtraj.models.file import write_model
from aimtraj.models.protocol import Card
from aimtraj.neighbors import build_graph
from aimtraj.training.examples import prepare
from aimtraj.training.moment import MomentNetwork, Shape
from aimtraj.training.qtaim import export

GPU = torch.cuda.is_available()


@pytest.fixture(scope="module")
def kernels():
    """The device on which Triton's kernels run."""
    pytest.importorskip("triton")
    with pytest.MonkeyPatch.context() as patch:
        if not GPU:
            patch.setattr(search, "has_kernels", lambda device: True)
        yield "cuda" if GPU else "cpu"


def ordered(edges):
    centres, neighbours, directions, distances = (np.asarray(torch.as_tensor(column).cpu()) for column in edges)
    vectors = directions * distances[:, None]
    return np.column_stack([centres, neighbours, vectors])[np.lexsort((vectors @ [1, 2.7, 3.1], neighbours, centres))]


@settings(max_examples=100 if GPU else 16)
@given(st.integers(0, 10**6), st.sampled_from([0, 4, 9, 30]), st.sampled_from([1, 7, 250]), st.booleans())
def test_the_search_matches_the_kernel_in_any_box(kernels, seed, length, n, half):
    rng = np.random.default_rng(seed)
    n = min(n, 20) if length in (4, 9) else n
    boxes = length * (np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3, 3))) * [[[1]], [[0]], [[1]]]
    graph = build_graph(rng.uniform(-15, 15, (3, n, 3)) + rng.choice([0, 1e5]), boxes, np.arange(0, n, 5), (5.0,))
    rows = len(graph.atoms) // 3, min(len(graph.atoms) // 3 + (1000 if GPU else 4), len(graph.atoms))
    found = search.Search(graph, torch.device(kernels)).edges(5.0, *rows, half)
    np.testing.assert_allclose(ordered(found), ordered(graph.edges(5.0, *rows, half)), atol=1e-4)


def test_kernels_match_the_cpu_at_any_width(kernels, monkeypatch, tmp_path):
    monkeypatch.setattr(search, "_FUSED_ROWS", 20)
    examples = [prepare(label, 6.0) for label in starter()[::97]]
    elements = tuple(np.unique(np.concatenate([x.numbers for x in examples])).tolist())
    torch.manual_seed(0)
    card = Card("wide", elements, {"charges": "e", "localization": "e"}, {"delocalization": "e"}, {})
    wide = export(MomentNetwork(Shape(elements, features=96, channels=64, pair_width=96)), card, examples, examples)
    write_model(tmp_path / "wide.safetensors", wide)
    (numbers, positions, _), device = water_box((2, 2, 2)), "cuda" if GPU else "torch"
    for model, n in ((None, 24), (tmp_path / "wide.safetensors", 9), (None, 1)):
        given = (numbers[:n], positions[:n], 0) if n > 1 else ([11], positions[:1], 1)
        ours, expected = (aimtraj.predict(*given, model=model, device=name) for name in (device, "cpu"))
        np.testing.assert_allclose(ours.charges, expected.charges, atol=1e-4)
        np.testing.assert_allclose(ours.uncertainties["charges"], expected.uncertainties["charges"], rtol=1e-2)
        np.testing.assert_allclose(ours.delocalization.toarray(), expected.delocalization.toarray(), atol=1e-4)


def test_an_analysis_in_parts_matches_the_cpu(device, monkeypatch):
    monkeypatch.setattr(search, "has_kernels", lambda device: device.type == "cuda")
    monkeypatch.setattr(search, "_ROWS", 50)
    monkeypatch.setattr(search, "_FUSED_ROWS", 50)
    numbers, positions, box = water_box((3, 3, 8))
    u = universe_of(numbers, positions + np.random.default_rng(0).normal(0, 0.02, (2, *positions.shape)), box)
    groups = {"a": [0, 1, 2], "b": np.arange(3, 42)}
    ours, expected = (aimtraj.QTAIMAnalysis(u, groups, device=name).run().results for name in (device, "cpu"))
    for name in ("charges", "localization", "uncertainty", "group_delocalization"):
        np.testing.assert_allclose(ours[name], expected[name], atol=1e-4)


@pytest.mark.skipif(not GPU, reason="no CUDA GPU")
def test_training_on_a_gpu_matches_the_cpu(tmp_path):
    curves = [
        aimtraj.train(data=starter()[:40], output=tmp_path / f"{name}.safetensors", steps=3, device=name).curve
        for name in ("cuda", "cpu")
    ]
    np.testing.assert_allclose(*(curve["validation"] for curve in curves), rtol=0.02)
