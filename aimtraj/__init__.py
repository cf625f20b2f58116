"""QTAIM charges, localization and delocalization indices along molecular dynamics runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aimtraj.errors import AimtrajError, AimtrajWarning

if TYPE_CHECKING:
    from aimtraj import equilibration as equilibration
    from aimtraj import export as export
    from aimtraj import labelling as labelling
    from aimtraj import labels as labels
    from aimtraj import plot as plot
    from aimtraj import training as training
    from aimtraj.analysis import QTAIMAnalysis as QTAIMAnalysis
    from aimtraj.engine import predict as predict
    from aimtraj.events import EventDetector as EventDetector
    from aimtraj.events import binding_events as binding_events
    from aimtraj.events import binding_kinetics as binding_kinetics
    from aimtraj.events import binding_sites as binding_sites
    from aimtraj.events import compare_extrema as compare_extrema
    from aimtraj.explanation import contact_map as contact_map
    from aimtraj.explanation import explain as explain
    from aimtraj.export import to_dataframe as to_dataframe
    from aimtraj.inputs import open_universe as open_universe
    from aimtraj.inputs import per_match as per_match
    from aimtraj.inputs import per_molecule as per_molecule
    from aimtraj.inputs import per_residue as per_residue
    from aimtraj.labelling import check_run as check_run
    from aimtraj.models import load_model as load_model
    from aimtraj.models.eem import eem_charges as eem_charges
    from aimtraj.models.symmetry.features import symmetry_functions as symmetry_functions
    from aimtraj.pka import pka_sites as pka_sites
    from aimtraj.pka import predict_pka as predict_pka
    from aimtraj.pka import with_pka as with_pka
    from aimtraj.report import Report as Report
    from aimtraj.reporter import QTAIMReporter as QTAIMReporter
    from aimtraj.reporter import StopSimulation as StopSimulation
    from aimtraj.results import Prediction as Prediction
    from aimtraj.results import Results as Results
    from aimtraj.store import load as load
    from aimtraj.store import save as save
    from aimtraj.system.records import Flag as Flag
    from aimtraj.training import compare_equilibration as compare_equilibration
    from aimtraj.training import finetune as finetune
    from aimtraj.training import train as train

# Imported on first use, so that `aimtraj --help` and scripts that need one part start quickly.
_HOMES = {
    "QTAIMAnalysis": "analysis",
    "open_universe": "inputs",
    "per_match": "inputs",
    "per_molecule": "inputs",
    "per_residue": "inputs",
    "binding_events": "events",
    "EventDetector": "events",
    "binding_kinetics": "events",
    "binding_sites": "events",
    "compare_extrema": "events",
    "explain": "explanation",
    "contact_map": "explanation",
    "to_dataframe": "export",
    "Report": "report",
    "Flag": "system.records",
    "Prediction": "results",
    "Results": "results",
    "load_model": "models",
    "symmetry_functions": "models.symmetry.features",
    "compare_equilibration": "training",
    "train": "training",
    "check_run": "labelling",
    "finetune": "training",
    "eem_charges": "models.eem",
    "pka_sites": "pka",
    "predict_pka": "pka",
    "with_pka": "pka",
    "predict": "engine",
    "QTAIMReporter": "reporter",
    "StopSimulation": "reporter",
    "load": "store",
    "save": "store",
}
_MODULES: tuple[str, ...] = ("equilibration", "training", "labelling", "labels", "events", "export", "pka", "plot")

__all__ = ["AimtrajError", "AimtrajWarning", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"aimtraj.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("aimtraj")
    if name not in _HOMES:
        raise AttributeError(f"module 'aimtraj' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"aimtraj.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
