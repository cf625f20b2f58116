"""pKa of phenols and carboxylic acids from atomic charges."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aimtraj.pka.qspr import Qspr, fit_qspr
from aimtraj.pka.series import with_pka

if TYPE_CHECKING:
    from aimtraj.pka.comparison import compare_qspr
    from aimtraj.pka.predict import pka_sites, predict_pka

_NEED_RDKIT = {"compare_qspr": "comparison", "pka_sites": "predict", "predict_pka": "predict"}

__all__ = ["Qspr", "compare_qspr", "fit_qspr", "pka_sites", "predict_pka", "with_pka"]


def __getattr__(name: str) -> Any:
    if name not in _NEED_RDKIT:
        raise AttributeError(f"module 'aimtraj.pka' has no attribute {name!r}")
    return getattr(import_module(f"aimtraj.pka.{_NEED_RDKIT[name]}"), name)
