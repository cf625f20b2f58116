"""Fitting models to labelled structures, which needs torch, and measuring them, which does not."""

from aimtraj.training.assessment import compare_equilibration, model_errors
from aimtraj.training.data import Structure, read_structures
from aimtraj.training.finetuning import Tuning, finetune
from aimtraj.training.run import Training, train

__all__ = [
    "Structure",
    "Training",
    "Tuning",
    "compare_equilibration",
    "finetune",
    "model_errors",
    "read_structures",
    "train",
]
