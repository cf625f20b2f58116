import pickle
from dataclasses import replace

import numpy as np
import pytest
from core.structures import WATER, from_smiles, water_box
from hypothesis import given
from hypothesis import strategies as st

import aimtraj
from aimtraj.engine import Engine, Method
from aimtraj.results import Results
from aimtraj.system.elements import MASSES
from aimtraj.system.records import Atoms, Flag, Frames, Request, System


def setup(numbers, positions, box=None, charge=None, threads=1, **request):
    positions = np.array(positions, float).reshape(-1, len(numbers), 3)
    n = len(positions)
    frames = Frames(
        positions, np.tile(np.zeros((3, 3)) if box is None else box, (n, 1, 1)), np.arange(n), np.arange(n) * 1.0
    )
    request = Request(**{"reported": np.arange(len(numbers))} | request)
    system = System(Atoms.from_numbers(np.asarray(numbers, np.int32)), total_charge=charge)
    return Engine(system, frames, request, Method(threads=threads)), frames


def run(*arguments, **options):
    engine, frames = setup(*arguments, **options)
    return Results(engine.header, engine.evaluate(frames))


@given(st.integers(0, 10**6))
def test_values_do_not_depend_on_what_else_is_reported(seed):
    numbers, positions, box = water_box((14, 3, 3), seed, shear=0.2)
    chosen = np.random.default_rng(seed).permutation(30)[:4]
    whole, part = aimtraj.predict(numbers, positions, 0, box), run(numbers, positions, box, 0, reported=chosen)
    np.testing.assert_allclose(part.charges[0], whole.charges[chosen], atol=1e-5)
    np.testing.assert_allclose(part.localization[0], whole.localization[chosen], atol=1e-5)
    assert part.atom_indices.tolist() == chosen.tolist()


@pytest.mark.parametrize("contacts_only", [False, True])
def test_contacts_terms_and_pairs_are_sums_of_the_matrix(contacts_only):
    numbers, positions, box = water_box((2, 2, 3))
    groups = {"a": np.arange(9), "b": np.arange(9, 12), "c": np.arange(20, 36), "bc": np.arange(9, 30)}
    contacts, pairs = [("a", "b"), ("c", "a"), ("a", "bc")], np.array([[0, 1], [13, 2], [2, 13]])
    r = run(
        numbers,
        positions,
        box,
        0,
        reported=np.array([3]),
        groups=groups,
        contacts=contacts,
        pairs=pairs,
        contacts_only=contacts_only,
    )
    p = aimtraj.predict(numbers, positions, 0, box)
    shared, terms = p.delocalization.toarray(), r.tables["terms"]
    expected = [shared[np.ix_(groups[a], groups[b])].sum() for a, b in contacts]
    np.testing.assert_allclose(r.group_delocalization[0], expected, atol=1e-5)
    np.testing.assert_allclose(np.bincount(terms["contact"], terms["delocalization"]), expected, atol=1e-4)
    assert np.isin(terms["first"][terms["contact"] == 1], groups["c"]).all()
    np.testing.assert_allclose(r.pair_delocalization[0], shared[tuple(pairs.T)], atol=1e-5)
    if contacts_only:
        assert r.charges is None
    else:
        np.testing.assert_allclose(r.group_charges[0], [p.charges[rows].sum() for rows in groups.values()], atol=1e-5)


def test_many_contacts_are_stored_sparsely():
    numbers, positions, box = water_box((3, 3, 6))
    r = run(numbers, positions, box, 0, groups={str(k): np.arange(3 * k, 3 * k + 3) for k in range(54)})
    by_water = (
        aimtraj.predict(numbers, positions, 0, box).delocalization.toarray().reshape(54, 3, 54, 3).sum(axis=(1, 3))
    )
    np.testing.assert_allclose(r.group_delocalization[0], by_water[np.triu_indices(54, 1)], atol=1e-5)
    assert len(r.tables["contacts"]) == (r.group_delocalization > 0).sum() < len(r.contacts)


@given(st.integers(0, 10**6))
def test_centres_of_mass_survive_any_wrapping(seed):
    numbers, positions = from_smiles("CCCCO")
    n = len(numbers)
    numbers, positions = (
        np.array([*numbers, 8, 1, 1, 8, 1, 1]),
        np.vstack([positions, WATER + 5, WATER + np.array([5, 8, 3])]),
    )
    box = np.array([[30, 0, 0], [-10, 28.3, 0], [-10, -14.1, 24.5]])
    scattered = positions + np.random.default_rng(seed).integers(-2, 3, positions.shape) @ box
    groups = {"ends": np.array([0, 4]), "waters": np.arange(n, n + 6)}
    r = run(numbers, scattered, box, groups=groups)
    a, b = (np.average(positions[rows], axis=0, weights=MASSES[numbers[rows]]) for rows in groups.values())
    assert r.com_distance[0, 0] == pytest.approx(np.linalg.norm(a - b), abs=1e-5)
    shown = r.tables["positions"][0]
    np.testing.assert_allclose(shown - shown[0], positions - positions[0], atol=1e-4)


def test_a_group_that_fills_the_box_has_no_centre():
    numbers, positions, box = water_box((4, 4, 4))
    r = run(numbers, positions, box, 0, groups={"one": np.arange(3), "rest": np.arange(3, len(numbers))})
    assert np.isnan(r.com_distance[0, 0])
    assert r.group_delocalization[0, 0] > 0


def test_a_trajectory_follows_a_proton_as_predict_does():
    path = np.tile(
        np.vstack(
            [
                -WATER @ np.diag([0.7, 1, 1]) - [[0, 0, 0], [0, -0.6, 0], [0.5, -0.3, 0.5]],
                WATER + np.array([2.6, 0, 0]),
                [[0, 0, 0]],
            ]
        ),
        (9, 1, 1),
    )
    path[:, 6, 0] = np.linspace(1.0, 1.6, 9)
    numbers = [8, 1, 1, 8, 1, 1, 1]
    r = run(numbers, path)
    np.testing.assert_allclose(r.charges, [aimtraj.predict(numbers, frame).charges for frame in path], atol=1e-5)
    assert r.header.total_charge == 1
    assert (r.flags[[0, -1]] & Flag.BONDS_CHANGED).tolist() == [0, Flag.BONDS_CHANGED]


def test_an_unknown_element_matters_only_within_range():
    numbers, far = [8, 1, 1, 80], np.vstack([WATER, [12, 0, 0]])
    r = run(numbers, far, reported=np.arange(3))
    np.testing.assert_allclose(r.charges[0], aimtraj.predict(numbers[:3], WATER).charges, atol=1e-6)
    with pytest.raises(aimtraj.AimtrajError, match=r"frame 1.*lacks Hg"):
        run(numbers, [far, np.vstack([WATER, [4, 0, 0]])], reported=np.arange(3))


def test_a_frame_that_is_not_finite_is_flagged_and_the_rest_are_kept():
    numbers, positions, _ = water_box((2, 1, 1))
    path = np.tile(positions, (4, 1, 1))
    path[2, 4, 1] = np.nan
    r = run(numbers, path, charge=0, groups={"a": np.arange(3), "b": np.arange(3, 6)}, position_stride=3)
    assert (r.flags & Flag.INVALID).tolist() == [0, 0, 1, 0]
    assert np.isnan(r.group_delocalization[:, 0]).tolist() == np.isnan(r.charges).all(axis=1).tolist() == [0, 0, 1, 0]
    assert r.tables["counts/positions"].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("threads", [1, 2])
def test_frames_before_a_refused_one_are_delivered(threads):
    path = np.tile(WATER, (20, 1, 1))
    path[13, 2] = path[13, 1]
    engine, frames = setup([8, 1, 1], path, threads=threads)
    delivered = []
    with pytest.raises(aimtraj.AimtrajError, match=r"frame 13.*overlap"):
        for block in engine.stream(frames.take(slice(k, k + 5)) for k in range(0, 20, 5)):
            delivered += block["frames"].tolist()
    assert delivered == list(range(13))


def test_batching_threads_and_pickling_change_no_bit():
    numbers, positions, box = water_box((3, 3, 3))
    path = positions + np.random.default_rng(0).normal(0, 0.03, (7, *positions.shape))
    engine, frames = setup(
        numbers, path, box, 0, threads=2, reported=np.arange(6), groups={"a": np.arange(3), "b": np.arange(3, 9)}
    )
    whole = engine.evaluate(frames)
    parts = list(pickle.loads(pickle.dumps(engine)).stream(frames.take(slice(k, k + 2)) for k in range(0, 7, 2)))
    for name, table in whole.items():
        np.testing.assert_array_equal(np.concatenate([part[name] for part in parts]), table)
    assert engine.evaluate(replace(frames, positions=path.astype("f4")))["atom/charges"] == pytest.approx(
        whole["atom/charges"], abs=1e-4
    )


def test_threads_share_a_large_structure():
    numbers, positions, box = water_box((10, 10, 10))
    one, two = (aimtraj.predict(numbers, positions, 0, box, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.charges, two.charges)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"groups": {"a": np.arange(3), "b": np.arange(0)}}, "'b' has no atoms"),
        ({"groups": {"a": np.arange(3), "b": np.arange(2, 6)}}, "overlap.*atom 2"),
        ({"groups": {"a": np.arange(3)}, "contacts": [("a", "c")]}, "groups are: 'a'"),
        ({"reported": np.arange(0)}, "nothing to report"),
    ],
)
def test_bad_requests_are_refused(request_, message):
    with pytest.raises(aimtraj.AimtrajError, match=message):
        run(*water_box((2, 1, 1)), 0, **request_)
