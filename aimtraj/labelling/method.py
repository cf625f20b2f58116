"""A level of theory, and the PySCF molecule that it makes of a structure."""

import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.system.elements import SYMBOLS

if TYPE_CHECKING:
    from pyscf.gto import Mole


@dataclass(frozen=True)
class Method:
    """A density functional and a basis set, by their names in PySCF."""

    functional: str = "M06-2X"
    basis: str = "def2-TZVP"
    cartesian: bool = False  # six d functions, as Gaussian uses with 6-31G*

    def __str__(self) -> str:
        return f"{self.functional}/{self.basis}{' (Cartesian)' if self.cartesian else ''}"

    def check(self) -> None:
        """Refuse a functional that cannot be run, and say so if PySCF is missing."""
        if find_spec("pyscf") is None:
            raise AimtrajError("Labelling needs PySCF. Install it with: pip install 'aimtraj[label]'")
        from pyscf.dft import libxc

        try:
            if not any(character.isalpha() for character in self.functional):
                raise KeyError(self.functional)  # PySCF would run it as no exchange at all
            unsupported = libxc.is_nlc(self.functional) or libxc.needs_laplacian(self.functional)
            unsupported = unsupported or libxc.xc_type(self.functional) not in ("HF", "LDA", "GGA", "MGGA")
        except (KeyError, ValueError, RuntimeError) as error:
            raise AimtrajError(
                f"PySCF does not know the functional {self.functional!r}. Give a name such as M06-2X, B3LYP or PBE0, "
                "without a dispersion suffix: dispersion corrections leave the density as it is."
            ) from error
        if unsupported:
            raise AimtrajError(
                f"{self.functional} needs non-local correlation or the density's Laplacian, which the labeller lacks. "
                "Choose another functional, such as M06-2X or wB97X."
            )

    def molecule(self, numbers: NDArray[np.integer], positions: NDArray[np.floating], charge: int = 0) -> Mole:
        """The molecule with the fewest unpaired electrons; `positions` are in Å."""
        from pyscf import gto
        from pyscf.lib.exceptions import BasisNotFoundError

        symbols = [SYMBOLS[z] for z in np.unique(numbers)]
        with warnings.catch_warnings(action="ignore"):  # PySCF advertises another package before it raises
            try:
                molecule = gto.M(
                    atom=list(zip(numbers.tolist(), positions.tolist(), strict=True)),
                    basis=self.basis,
                    ecp={symbol: ecp for symbol in symbols if (ecp := self._core_potential(symbol))},
                    charge=charge,
                    spin=None,
                    cart=self.cartesian,
                    verbose=0,
                )
            except (BasisNotFoundError, KeyError, RuntimeError, FileNotFoundError) as error:
                elements = ", ".join(symbols)
                raise AimtrajError(
                    f"PySCF has no basis {self.basis!r} for all of {elements}. Choose another, such as def2-TZVP."
                ) from error
        for atom, number in enumerate(numbers):
            tightest = max(molecule.bas_exp(shell).max() for shell in molecule.atom_shell_ids(atom))
            if not molecule.atom_nelec_core(atom) and tightest < number**2:  # too diffuse for a 1s orbital
                raise AimtrajError(
                    f"{self.basis} has no functions for the core of {SYMBOLS[number]}, and no core potential of the "
                    "same name. Choose an all-electron basis, or one of the def2 family."
                )
        return molecule

    def _core_potential(self, symbol: str) -> Any:
        from pyscf.gto.basis import load_ecp

        try:
            return load_ecp(self.basis, symbol)
        except KeyError, RuntimeError, TypeError, OSError:  # PySCF's ways of saying that there is none
            return None
