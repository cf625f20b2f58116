"""What every kind of training run needs around it: torch, in a known state, and a place for its model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aimtraj.errors import AimtrajError


def check_model_path(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, an output that could not or should not be written."""
    if path.suffix != ".safetensors" or path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise AimtrajError(
            f"Cannot write a model to {path}. Name a .safetensors file in a folder that can be written to."
        )
    if path.exists() and not overwrite:
        raise AimtrajError(f"{path} already exists. Choose another output, or replace it (--overwrite).")


def import_torch() -> Any:
    """torch, or a refusal that says how to get it."""
    try:
        import torch
    except ImportError as error:
        raise AimtrajError("Training needs torch. Install aimtraj's `train` extra.") from error
    return torch


@contextmanager
def torch_state(torch: Any, threads: int, seed: int) -> Iterator[None]:
    """Seeded and on so many threads, leaving torch as it was found."""
    from threadpoolctl import threadpool_limits

    usual, dtype = torch.get_num_threads(), torch.get_default_dtype()
    flushing = not (torch.tensor(1e-39, dtype=torch.float32) * 1).item()
    try:
        torch.set_num_threads(threads)
        torch.set_default_dtype(torch.float32)
        torch.set_flush_denormal(True)
        with torch.random.fork_rng([]), torch.enable_grad(), threadpool_limits(threads, "blas"):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(usual)
        torch.set_default_dtype(dtype)
        torch.set_flush_denormal(flushing)
