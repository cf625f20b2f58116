import os
from pathlib import Path

import pytest
from hypothesis import settings

# Seeded, and with no deadline because the first example compiles kernels.
settings.register_profile("aimtraj", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("aimtraj")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data, which is not part of the project."""
    folder = Path(os.environ.get("AIMTRAJ_REFERENCE", ROOT.parent / "shared" / "reference"))
    if not folder.is_dir():
        pytest.skip("no reference data: set AIMTRAJ_REFERENCE")
    return folder
