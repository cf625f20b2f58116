"""The fast SCF and its parts against PySCF's own."""

import numpy as np
import pytest
from pyscf import df, dft

from aimtraj.labelling import Method
from aimtraj.labelling.basis import Basis
from aimtraj.labelling.scf import FINE_LEVEL, solve
from aimtraj.labelling.three_centre import ThreeCentre

NUMBERS = np.array([9, 1, 1, 1])
POSITIONS = np.array([[0, 0, 0], [0.5, 0.6, 0.5], [4.0, -3.0, 2.0], [4.3, -3.5, 2.4]])


@pytest.mark.parametrize("method", [Method(), Method(basis="cc-pVDZ", cartesian=True)], ids=str)
def test_basis_values_and_gradients(method):
    molecule = method.molecule(NUMBERS, POSITIONS)
    points = np.random.default_rng(0).normal(size=(600, 3)) * 2
    basis = Basis(molecule)
    found = np.zeros((len(basis.cartesian), 4, len(points)))
    for run, active, values in basis.blocks(points, gradient=True):
        found[active, :, run] = values.reshape(len(active), 4, -1)
    expected = molecule.eval_gto("GTOval_cart_deriv1" if method.cartesian else "GTOval_sph_deriv1", points)
    np.testing.assert_allclose(found.transpose(1, 2, 0) @ basis.cartesian, expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("omega", [0, 0.3])
def test_three_centre_integrals(omega):
    molecule = Method().molecule(NUMBERS, POSITIONS)
    auxiliary = df.make_auxmol(molecule, "def2-universal-jkfit")
    with molecule.with_range_coulomb(omega), auxiliary.with_range_coulomb(omega):
        expected = df.incore.aux_e2(molecule, auxiliary)
    integrals, found = ThreeCentre(molecule, auxiliary, omega), np.zeros_like(expected)
    for run, batch in integrals.batches():
        found[integrals.first[run], integrals.second[run]] = found[integrals.second[run], integrals.first[run]] = batch
    kept = integrals.first, integrals.second
    assert len(integrals.first) < molecule.nao * (molecule.nao + 1) // 2
    np.testing.assert_allclose(found[kept], expected[kept], atol=1e-7)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("functional", ["M06-2X", "CAM-B3LYP", "PBE", "SVWN", "HF"])
def test_density_is_pyscfs(water, functional):
    method = Method(functional, "6-31G*")
    molecule = method.molecule(water.numbers, water.positions)
    solution = solve(molecule, water.numbers, method)
    plain = dft.RKS(molecule, xc=functional).density_fit("def2-universal-jkfit")
    plain.grids.level = FINE_LEVEL
    density = 2 * solution.orbitals @ solution.orbitals.T
    plain.kernel(density)
    assert solution.converged
    np.testing.assert_allclose(density, plain.make_rdm1(), atol=5e-4)
