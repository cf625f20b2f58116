"""Models: one protocol, several kinds."""

from functools import lru_cache
from os import PathLike
from pathlib import Path

from aimtraj.errors import AimtrajError
from aimtraj.models.file import read_model
from aimtraj.models.moment.model import KIND, MomentModel
from aimtraj.models.protocol import Model

type ModelLike = Model | str | PathLike[str] | None

DEFAULT = Path(__file__).with_name("default.safetensors")


def load_model(model: ModelLike = None) -> Model:
    """The bundled default, or the model at a path. A model that is already loaded is returned as it is."""
    if model is None:
        return _load_file(DEFAULT, None)
    if not isinstance(model, str | PathLike):
        if not hasattr(model, "evaluate"):
            raise AimtrajError(
                f"model= takes a path or what `aimtraj.load_model` returns, not a {type(model).__name__}."
            )
        return model
    path = Path(model).expanduser()
    if not path.is_file():
        raise AimtrajError(f"There is no model file {path}. Give the path of one, or leave it out for the default.")
    return _load_file(path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _load_file(path: Path, _modified: int | None) -> Model:
    stored = read_model(path)
    if stored.kind != KIND:
        raise AimtrajError(f"{path} holds a model of the unknown kind {stored.kind!r}. Upgrade aimtraj to use it.")
    return MomentModel(stored)
