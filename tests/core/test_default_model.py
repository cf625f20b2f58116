"""The bundled weights, as a chemist would check them."""

import numpy as np
import pytest
from core.structures import WATER, from_smiles, water_box

import aimtraj


def test_water_and_ethane_look_right():
    water = aimtraj.predict([8, 1, 1], WATER)
    assert water.charges[0] == pytest.approx(-1.15, abs=0.05)
    ethane = aimtraj.predict(*from_smiles("CC"))
    assert ethane.delocalization[0, 2] == pytest.approx(0.96, abs=0.03)
    assert ethane.delocalization[0, 1] == pytest.approx(1.02, abs=0.05)
    assert not water.outside_domain.any() and not ethane.outside_domain.any()


@pytest.mark.parametrize(
    ("ion", "charge", "distance", "expected"), [(12, 2, 2.1, 1.8), (20, 2, 2.4, 1.8), (30, 2, 2.1, 1.5)]
)
def test_a_hydrated_cation_takes_a_little_charge_from_its_shell(ion, charge, distance, expected):
    axes = np.vstack([np.eye(3), -np.eye(3)])
    shell = [
        [distance * axis, *((distance + 0.59) * axis + side * np.roll(axis, 1) for side in (0.76, -0.76))]
        for axis in axes
    ]
    p = aimtraj.predict([ion, *[8, 1, 1] * 6], np.vstack([np.zeros(3), *shell]), charge)
    assert p.charges[0] == pytest.approx(expected, abs=0.1)


def test_heavier_halogens_draw_less_charge():
    charges = [aimtraj.predict(*from_smiles(f"{halogen}C")).charges[0] for halogen in ("F", "Cl", "Br", "I")]
    assert (np.diff(charges) > 0.05).all()


def test_a_strained_structure_is_less_certain():
    numbers, positions, _ = water_box((2, 2, 2))
    relaxed, crushed = (aimtraj.predict(numbers, scale * positions, 0) for scale in (1, 0.68))
    assert np.median(crushed.uncertainty) > 2 * np.median(relaxed.uncertainty)
    assert crushed.outside_domain.any()


@pytest.mark.parametrize(("name", "host", "charge"), [("cb7-9", "CB7", 1), ("bcd-3-p", "MGO", 0), ("oa-1", "OCT", -1)])
def test_a_solvated_guest_is_near_its_formal_charge(reference, name, host, charge):
    u = aimtraj.open_universe(*(reference / "host-guest" / f"{name}.{suffix}" for suffix in ("prmtop", "rst7")))
    r = aimtraj.QTAIMAnalysis(u.atoms, {"host": f"resname {host}", "guest": "resname MOL"}).run().results
    assert r.group_charges[0, 1] == pytest.approx(charge, abs=0.2)
    assert 0.3 < r.group_delocalization[0, 0] < 1.5
    assert r.charges[0, u.select_atoms("resname WAT and name O").indices].mean() == pytest.approx(-1.22, abs=0.08)
