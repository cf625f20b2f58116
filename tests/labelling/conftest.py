import numpy as np
import pytest

from aimtraj.labelling import Method, Structure


@pytest.fixture(scope="session")
def cheap():
    """A level of theory that takes a fraction of a second."""
    return Method("PBE0", "def2-SVP")


@pytest.fixture(scope="session")
def water():
    return Structure.from_atoms(["O", "H", "H"], np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]]))
