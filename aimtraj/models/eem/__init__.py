"""The electronegativity equalization method (EEM)."""

from aimtraj.models.eem.library import Library, eem_charges
from aimtraj.models.eem.model import PREFIX, EemModel
from aimtraj.models.eem.parameters import ParameterSet, load_parameters, parameter_sets

__all__ = ["PREFIX", "EemModel", "Library", "ParameterSet", "eem_charges", "load_parameters", "parameter_sets"]
