"""Models: one protocol, several kinds."""

from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path

from aimtraj.errors import AimtrajError
from aimtraj.models.combined import CombinedModel
from aimtraj.models.file import Stored, read_model
from aimtraj.models.moment.model import KIND, MomentModel
from aimtraj.models.protocol import Model

type ModelLike = Model | str | PathLike[str] | Sequence[ModelLike] | None

DEFAULT = Path(__file__).with_name("default.safetensors")


def load_model(model: ModelLike = None) -> Model:
    """Load a model. One that is already loaded is returned as it is.

    Parameters
    ----------
    model
        None or "default" for the bundled one; the path of our own file, an NNAIMGUI folder, or a SchNet4AIM file or
        folder; "eem:NAME"; or a list of these with different properties, to evaluate together. In text, join with "+".
    """
    if model is None or model == "default":
        return _load_path(DEFAULT, ())
    if isinstance(model, list | tuple) and model:
        return CombinedModel([load_model(part) for part in model]) if len(model) > 1 else load_model(model[0])
    if not isinstance(model, str | PathLike):
        if isinstance(model, Sequence) or not hasattr(model, "evaluate"):
            raise AimtrajError(
                f"model= takes a path or what `aimtraj.load_model` returns, not a {type(model).__name__}."
            )
        return model
    path = Path(model).expanduser()
    if isinstance(model, str) and "+" in model and not path.exists() and not Path(model.removeprefix("eem:")).exists():
        return load_model([part.strip() for part in model.split("+")])
    if str(model).startswith("eem:"):
        from aimtraj.models.eem import EemModel, load_parameters

        return EemModel(load_parameters(model))
    if not (str(model) and path.exists()):
        raise AimtrajError(f"There is no model file {model}. Give the path of one, or leave it out for the default.")
    files = sorted(path.iterdir()) if path.is_dir() else [path, path.with_name("card.toml")]
    states = tuple((file.name, file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.is_file())
    return _load_path(path.resolve(), states)


def build_model(stored: Stored) -> Model:
    """The model that the contents of a file describe."""
    if stored.kind == KIND:
        return MomentModel(stored)
    from aimtraj.models.moment import custom
    from aimtraj.models.property import PropertyModel
    from aimtraj.models.schnet import body as schnet
    from aimtraj.models.symmetry import body as symmetry

    match stored.kind:
        case custom.KIND:
            return (custom.MomentPairModel if "pairs" in stored.settings else PropertyModel)(stored, custom.MomentBody)
        case schnet.KIND:
            return PropertyModel(stored, schnet.SchNetBody)
        case symmetry.KIND:
            return PropertyModel(stored, symmetry.SymmetryBody)
    raise AimtrajError(f"{stored.card.name} is a model of the unknown kind {stored.kind!r}. Upgrade aimtraj to use it.")


@lru_cache(maxsize=8)
def _load_path(path: Path, _states: tuple[object, ...]) -> Model:
    if path.suffix == ".safetensors" and not path.is_dir():
        return build_model(read_model(path))
    from aimtraj.models.published import read_any

    parts = [build_model(stored) for stored in read_any(path)]
    return parts[0] if len(parts) == 1 else CombinedModel(parts)
