"""The terms of the default pKa model, which is linear in them.

As in a Hammett or Taft equation, each atom adds an effect that depends on what it is, times a transmission that
depends on where it lies. What it is, is its values and some fixed random waves in them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.pka.descriptors import Description
from aimtraj.pka.sites import KINDS
from aimtraj.pka.surroundings import REACH

type Array = NDArray[np.float32]

_ATOM_WAVES, _ATOM_WAVELENGTH = 224, 1.8  # the wavelengths are in standard deviations
_SITE_WAVES, _SITE_WAVELENGTH = 96, 4.5
_EMPHASIS = np.array([0.9] * 4 + [0.15] * 9)  # an atom's own values count for more than its response
_DECAY = 0.7  # per bond
_TRANSMISSIONS = REACH + 1, 16, 4  # by depth; by ring position and bonds since; smooth


class Basis(NamedTuple):
    """Means and scales of the descriptors, and the waves: a row of frequencies for each, then a row of phases."""

    site_scaling: Array  # (kinds, 2, values)
    atom_scaling: Array  # (2, values)
    site_waves: Array
    atom_waves: Array

    @classmethod
    def spanning(cls, descriptions: Sequence[Description]) -> Self:
        """The basis for sites like these."""
        rng = np.random.default_rng(0)

        def waves(size: int, count: int, length: float) -> NDArray[np.float64]:
            return np.vstack([rng.normal(0, 1 / length, (size, count)), rng.uniform(0, 2 * np.pi, count)])

        sites = [np.array([d.site[0] for d in descriptions if d.kind == kind]) for kind in KINDS]
        types, atoms = np.vstack([d.types for d in descriptions]), np.vstack([d.atoms[0] for d in descriptions])
        scales = np.append(np.ones(types.shape[1]), (atoms.std(axis=0) + 1e-4) / _EMPHASIS)
        arrays = (
            [(own.mean(axis=0), own.std(axis=0) + 1e-3) for own in sites],
            (np.append(types.mean(axis=0), atoms.mean(axis=0)), scales),
            waves(sites[0].shape[1], _SITE_WAVES, _SITE_WAVELENGTH),
            waves(len(scales), _ATOM_WAVES, _ATOM_WAVELENGTH),
        )
        return cls(*(np.array(array, np.float32) for array in arrays))

    @property
    def blocks(self) -> NDArray[np.int_]:
        """(terms,) labels: terms with the same one are shrunk alike. The constant has 0."""
        sites, atoms = (np.repeat([0, 1], waves.shape) for waves in (self.site_waves[1:], self.atom_waves))
        ways = np.repeat(range(len(_TRANSMISSIONS)), _TRANSMISSIONS)
        return np.concatenate([[0], 1 + sites, (3 + 2 * ways[:, None] + atoms).ravel()])

    def terms(self, description: Description) -> Array:
        """(F, terms)"""
        frames, n = description.nearness.shape
        types = np.broadcast_to(description.types, (frames, *description.types.shape))
        site = _expand(description.site, self.site_scaling[KINDS.index(description.kind)], self.site_waves)
        effects = _expand(np.concatenate([types, description.atoms], axis=2), self.atom_scaling, self.atom_waves)
        depth, saturated, position, since = description.places.T
        ways, ring = np.zeros((frames, sum(_TRANSMISSIONS), n), np.float32), np.flatnonzero(position)
        ways[:, depth, np.arange(n)] = _DECAY**depth
        ways[:, REACH + 1 + 4 * (position[ring] - 1) + np.minimum(since[ring], 3), ring] = _DECAY ** depth[ring]
        ways[:, -4:-1] = 0.5**depth, 0.75**depth, 0.75**depth * 0.3**saturated
        ways[:, -1] = 5 * description.nearness**2
        return np.hstack([site, (ways @ effects).reshape(frames, -1)])


def _expand(values: NDArray[np.float64], scaling: Array, waves: Array) -> Array:
    """1, the standardised values, and the waves."""
    scaled, ones = ((values - scaling[0]) / scaling[1]).astype(np.float32), np.ones((*values.shape[:-1], 1), np.float32)
    return np.concatenate([ones, scaled, np.cos(scaled @ waves[:-1] + waves[-1])], axis=-1)
