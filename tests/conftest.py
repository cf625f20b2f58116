import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

# Seeded, and with no deadline because the first example compiles kernels.
settings.register_profile("aimtraj", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("aimtraj")

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

ROOT = Path(__file__).parent.parent


@pytest.fixture(params=["torch", "cuda"])
def device(request):
    """Where the networks run on tensors."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA GPU")
    return request.param


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data, which is not part of the project."""
    folder = Path(os.environ.get("AIMTRAJ_REFERENCE", ROOT.parent / "shared" / "reference"))
    if not folder.is_dir():
        pytest.skip("no reference data: set AIMTRAJ_REFERENCE")
    return folder
