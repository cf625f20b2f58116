"""A level of theory, and the PySCF molecule that it makes of a structure."""

import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.system.elements import SYMBOLS

if TYPE_CHECKING:
    from pyscf.gto import Mole

_LAST_ALL_ELECTRON_DEF2 = 36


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

        heavy = {SYMBOLS[z] for z in numbers if z > _LAST_ALL_ELECTRON_DEF2}
        with warnings.catch_warnings(action="ignore"):  # PySCF advertises another package before it raises
            try:
                return gto.M(
                    atom=list(zip(numbers.tolist(), positions.tolist(), strict=True)),
                    basis=self.basis,
                    ecp={symbol: ecp for symbol in heavy if (ecp := gto.basis.load_ecp(self.basis, symbol))},
                    charge=charge,
                    spin=None,
                    cart=self.cartesian,
                    verbose=0,
                )
            except (BasisNotFoundError, KeyError, RuntimeError, FileNotFoundError) as error:
                elements = ", ".join(SYMBOLS[z] for z in np.unique(numbers))
                raise AimtrajError(
                    f"PySCF has no basis {self.basis!r} for all of {elements}. Choose another, such as def2-TZVP."
                ) from error
