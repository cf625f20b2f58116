"""The one path behind every entry point."""

from aimtraj.engine.method import Method
from aimtraj.engine.single import predict, predict_system
from aimtraj.engine.trajectory import Engine

__all__ = ["Engine", "Method", "predict", "predict_system"]
