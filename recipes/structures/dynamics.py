"""Short runs on MMFF94 and GFN2-xTB that give a cluster a thermal geometry. Units are Å, fs, amu and kcal/mol."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from rdkit.Chem import rdForceFieldHelpers
from scipy.optimize import minimize
from tblite.interface import Calculator

from aimtraj.system.elements import MASSES
from recipes.structures.cluster import Cluster, Unusable

BOHR, _HARTREE, _BOLTZMANN, _ACCELERATION = 0.529177211, 627.5095, 0.0019872, 4.184e-4
_TIP3P_BOND, _TIP3P_ANGLE = 0.9572, np.radians(104.52)
_HYDROGEN_BONDS = {6: (1.08, 1.097), 7: (1.008, 1.03), 8: (0.96, 0.975), 16: (1.335, 1.35)}  # in Amber and GAFF

type Array = NDArray[np.float64]
type Surface = Callable[[Array], tuple[float, Array]]


class Restraint(NamedTuple):
    """Two atoms held at a distance."""

    first: int
    second: int
    distance: float


def mmff(cluster: Cluster, squeeze: float = 0.0) -> Surface:
    """MMFF94, with heavy atoms drawn to the origin as a solvent's pressure would; `squeeze` is in kcal/mol/Å²."""
    properties = rdForceFieldHelpers.MMFFGetMoleculeProperties(cluster.mol)
    if properties is None:
        raise Unusable("MMFF94 has no parameters")
    field = rdForceFieldHelpers.MMFFGetMoleculeForceField(
        cluster.mol, properties, nonBondedThresh=1e3, ignoreInterfragInteractions=False
    )
    stiffness = squeeze * (cluster.numbers > 1)[:, None]

    def surface(positions: Array) -> tuple[float, Array]:
        flat = positions.ravel().tolist()
        energy = field.CalcEnergy(flat)  # this also refreshes the distances that CalcGrad reads
        pull = stiffness * positions
        return energy + 0.5 * np.vdot(pull, positions), np.reshape(field.CalcGrad(flat), (-1, 3)) + pull

    return surface


def calculator(numbers: NDArray[np.int32], positions: Array, charge: int) -> Calculator:
    """A quiet GFN2-xTB calculator, converged no further than a geometry or a cheap label needs."""
    xtb = Calculator("GFN2-xTB", numbers, positions / BOHR, charge=charge)
    for name, value in {"verbosity": 0, "accuracy": 30.0, "max-iter": 60}.items():
        xtb.set(name, value)
    return xtb


def gfn2(cluster: Cluster) -> Surface:
    """GFN2-xTB."""
    xtb, result = calculator(cluster.numbers, cluster.positions, cluster.charge), None

    def surface(positions: Array) -> tuple[float, Array]:
        nonlocal result
        try:
            xtb.update(positions / BOHR)
            result = xtb.singlepoint(result)
        except RuntimeError as error:
            raise Unusable(str(error)) from error
        return float(result.get("energy")) * _HARTREE, result.get("gradient") * _HARTREE / BOHR

    return surface


def restrained(surface: Surface, restraints: Sequence[Restraint], stiffness: float = 400.0) -> Surface:
    """A surface with harmonic restraints."""

    def total(positions: Array) -> tuple[float, Array]:
        energy, gradient = surface(positions)
        for first, second, distance in restraints:
            bond = positions[first] - positions[second]
            stretch = np.linalg.norm(bond) - distance
            energy += 0.5 * stiffness * stretch**2
            gradient[[first, second]] += np.outer([1, -1], stiffness * stretch * bond / np.linalg.norm(bond))
        return energy, gradient

    return total


def relax(cluster: Cluster, surface: Surface, steps: int) -> None:
    """Go some way downhill."""

    def flat(x: Array) -> tuple[float, Array]:
        energy, gradient = surface(x.reshape(-1, 3))
        return energy, gradient.ravel()

    found = minimize(flat, cluster.positions.ravel(), jac=True, method="L-BFGS-B", options={"maxfun": steps})
    cluster.positions = found.x.reshape(-1, 3)


def shake(rng: Generator, cluster: Cluster, surface: Surface, temperature: float, steps: int) -> None:
    """Langevin dynamics. Hydrogens are as heavy as carbon, which allows long steps and leaves the ensemble as it is."""
    step, memory = 3.0, 0.93
    inverse_mass = _ACCELERATION / np.clip(MASSES[cluster.numbers], 12, 20)[:, None]
    noise = np.sqrt(_BOLTZMANN * temperature * inverse_mass) * rng.normal(size=(steps + 1, len(inverse_mass), 3))
    positions, velocities = cluster.positions, noise[0]
    for kick in noise[1:]:
        velocities = velocities - step * inverse_mass * np.clip(surface(positions)[1], -200, 200)
        refreshed = memory * velocities + np.sqrt(1 - memory**2) * kick
        positions, velocities = positions + step / 2 * (velocities + refreshed), refreshed
    cluster.positions = positions


def constrain(rng: Generator, cluster: Cluster) -> None:
    """Give water TIP3P's rigid shape, and bonds to hydrogen the fixed lengths of a force field."""
    x = cluster.positions
    for heavy, hydrogen in cluster.matches("[#6,#7,#8,#16][#1]"):
        bond = x[hydrogen] - x[heavy]
        x[hydrogen] = x[heavy] + bond * rng.uniform(*_HYDROGEN_BONDS[cluster.numbers[heavy]]) / np.linalg.norm(bond)
    for first, oxygen, second in cluster.matches("[#1][OX2][#1]"):
        bisector, across = x[first] + x[second] - 2 * x[oxygen], x[first] - x[second]
        bisector /= np.linalg.norm(bisector)
        across -= (across @ bisector) * bisector
        across *= np.sin(_TIP3P_ANGLE / 2) / np.linalg.norm(across)
        x[[first, second]] = x[oxygen] + _TIP3P_BOND * (np.cos(_TIP3P_ANGLE / 2) * bisector + np.outer([1, -1], across))
