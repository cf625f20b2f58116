"""What holds by construction, whatever the weights."""

import numpy as np
import pytest
from core.structures import WATER, from_smiles, starter, water_box
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import aimtraj

labels = st.integers(0, 580).map(lambda k: starter()[k])
seeds = st.integers(0, 10**6)
shapes = st.tuples(*[st.integers(1, 3)] * 3)


def assert_same(a, b, order=slice(None)):
    np.testing.assert_allclose(a.charges[order], b.charges, atol=2e-5)
    np.testing.assert_allclose(a.localization[order], b.localization, atol=2e-5)
    np.testing.assert_allclose(a.delocalization.toarray()[order][:, order], b.delocalization.toarray(), atol=2e-5)


def assert_sum_rules(p, charge):
    shared = p.delocalization.toarray()
    assert p.charges.sum() == pytest.approx(charge, abs=1e-6)
    np.testing.assert_allclose(p.numbers - p.charges, p.localization + shared.sum(axis=1) / 2, atol=1e-6)
    np.testing.assert_allclose(shared, shared.T, atol=1e-12)
    assert shared.min() >= 0


@given(labels, seeds)
def test_sum_rules(label, seed):
    positions = label.positions + np.random.default_rng(seed).normal(0, 0.06, label.positions.shape)
    assert_sum_rules(aimtraj.predict(label.numbers, positions, label.total_charge), label.total_charge)


@given(shapes, seeds)
def test_sum_rules_in_boxes_smaller_than_the_cutoff(shape, seed):
    numbers, positions, box = water_box(shape, seed, shear=0.3)
    p = aimtraj.predict(numbers, positions, 0, box)
    assert_sum_rules(p, 0)
    assert (p.delocalization.diagonal() > 0).all() == (min(shape) == 1)


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
@given(seeds, st.integers(-2, 2))
def test_any_cloud_of_atoms_with_a_stated_charge_obeys_the_rules_in_any_order(seed, charge):
    rng = np.random.default_rng(seed)
    sites = np.indices((3, 3, 3)).reshape(3, -1).T[rng.permutation(27)[:14]]
    positions, numbers = 1.7 * sites + rng.uniform(-0.15, 0.15, (14, 3)), rng.choice([1, 1, 1, 6, 7, 8, 9, 16], 14)
    p, order = aimtraj.predict(numbers, positions, charge), rng.permutation(14)
    assert_sum_rules(p, charge)
    assert np.abs(p.charges).max() < 30
    np.testing.assert_allclose(
        aimtraj.predict(numbers[order], positions[order], charge).charges, p.charges[order], atol=1e-4
    )


@given(labels, seeds, st.booleans())
def test_rotation_reflection_translation_and_order_change_nothing(label, seed, mirror):
    rng = np.random.default_rng(seed)
    turn, order = Rotation.random(rng=rng).as_matrix() * (-1 if mirror else 1), rng.permutation(len(label.numbers))
    moved = (label.positions.astype(float) @ turn + rng.normal(0, 1e4, 3))[order]
    p = aimtraj.predict(label.numbers, label.positions, label.total_charge)
    assert_same(p, aimtraj.predict(label.numbers[order], moved, label.total_charge), order)


@given(shapes, seeds)
def test_images_and_the_choice_of_cell_change_nothing(shape, seed):
    numbers, positions, box = water_box(shape, seed, shear=0.2)
    scattered = positions + np.random.default_rng(seed).integers(-3, 4, positions.shape) @ box
    other_cell = np.array([[1, 0, 0], [2, 1, 0], [-3, 1, 1]]) @ box
    assert_same(aimtraj.predict(numbers, positions, 0, box), aimtraj.predict(numbers, scattered, 0, other_cell))


@given(shapes, shapes, seeds)
def test_a_supercell_repeats_the_values(shape, repeats, seed):
    numbers, positions, box = water_box(shape, seed, shear=0.2)
    shifts = np.indices(repeats).reshape(3, -1).T @ box
    small = aimtraj.predict(numbers, positions, 0, box)
    tiled = (positions + shifts[:, None]).reshape(-1, 3)
    large = aimtraj.predict(np.tile(numbers, len(shifts)), tiled, 0, box * np.array(repeats)[:, None])
    np.testing.assert_allclose(large.charges, np.tile(small.charges, len(shifts)), atol=2e-5)
    np.testing.assert_allclose(large.localization, np.tile(small.localization, len(shifts)), atol=2e-5)


@given(st.sampled_from(["Na", "K", "F", "Cl", "Br"]), st.sampled_from(["F", "Cl", "Br"]))
def test_delocalization_falls_smoothly_to_zero(first, second):
    def shared(distance):
        return aimtraj.predict([first, second], [[0, 0, 0], [distance, 0, 0]]).delocalization[0, 1]

    assert shared(4) > shared(5) > shared(5.9) > 0 == shared(6) == shared(7)
    assert shared(5.99) < 0.02 * shared(5.9)  # quadratically, so with no kink


@given(st.lists(labels, min_size=2, max_size=4))
def test_distant_structures_keep_their_own_charges(parts):
    alone = [aimtraj.predict(part.numbers, part.positions, part.total_charge).charges for part in parts]
    numbers = np.concatenate([part.numbers for part in parts])
    positions = np.vstack([part.positions.astype(float) + 40 * k for k, part in enumerate(parts)])
    together = aimtraj.predict(numbers, positions, sum(part.total_charge for part in parts))
    np.testing.assert_allclose(together.charges, np.concatenate(alone), atol=2e-5)


@pytest.mark.parametrize(
    ("acid", "donor"), [("[OH3+]", 0), ("O", 0), ("OC(C)=O", 0), ("[NH4+]", 0), ("[nH+]1c[nH]cc1", 0), ("Cl", 0)]
)
@pytest.mark.parametrize("gap", [2.45, 2.8, 3.6])
def test_values_are_continuous_as_a_proton_passes_to_water(acid, donor, gap):
    numbers, positions = from_smiles(acid)
    hydrogens = np.flatnonzero(numbers == 1)
    proton = hydrogens[np.linalg.norm(positions[hydrogens] - positions[donor], axis=1).argmin()]
    start = positions[proton] - positions[donor]
    axis, gap = start / np.linalg.norm(start), gap + np.linalg.norm(start) - 1
    turn = Rotation.align_vectors([axis], [WATER[1] + WATER[2] + [0, 0, 1]])[0]
    numbers, positions = [*numbers, 8, 1, 1], np.vstack([positions, turn.apply(WATER) + positions[donor] + gap * axis])

    def charges(distance):
        positions[proton] = positions[donor] + distance * axis
        return aimtraj.predict(numbers, positions, acid.count("+")).charges

    # Halve the interval with the largest change: a jump would survive, a slope shrinks with it.
    distances = np.linspace(np.linalg.norm(start), gap - 0.97, 30)
    path = np.array([charges(distance) for distance in distances])
    k = np.abs(np.diff(path, axis=0)).max(axis=1).argmax()
    ends = list(distances[k : k + 2])
    for _ in range(11):
        middle = charges(np.mean(ends))
        ends[int(np.abs(middle - charges(ends[0])).max() > np.abs(middle - charges(ends[1])).max())] = np.mean(ends)
    assert np.abs(charges(ends[0]) - charges(ends[1])).max() < 3e-4
    assert path[-1, -3:].sum() + path[-1, proton] > 0.3 > path[0, -3:].sum()


@given(st.one_of(labels.map(lambda x: (x.numbers, x.positions, x.total_charge)), shapes.map(water_box)))
def test_fused_kernels_match_plain_torch(structure):
    numbers, positions, last = structure
    options = {"charge": 0, "box": last} if np.ndim(last) else {"charge": last}
    fused, plain = (aimtraj.predict(numbers, positions, device=device, **options) for device in ("cpu", "torch"))
    assert_same(fused, plain)
    np.testing.assert_allclose(fused.uncertainty, plain.uncertainty, rtol=1e-3)


def test_cuda_matches_the_cpu():
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("no CUDA GPU")
    numbers, positions, box = water_box((4, 4, 4))
    assert_same(aimtraj.predict(numbers, positions, 0, box), aimtraj.predict(numbers, positions, 0, box, device="cuda"))
