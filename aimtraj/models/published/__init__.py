"""Readers for the model files of NNAIMGUI and SchNet4AIM. They need neither program, and run nothing from a file."""

from pathlib import Path

from aimtraj.errors import AimtrajError
from aimtraj.models.file import Stored, read_model
from aimtraj.models.published import nnaimgui, schnet4aim


def read_any(path: Path) -> list[Stored]:
    """The models in a file or folder, whichever program wrote it."""
    if not path.is_dir():
        if path.suffix == ".h5" and nnaimgui.is_model_folder(path.parent):
            raise AimtrajError(f"{path} is only one element's network. Give its folder, {path.parent}.")
        with path.open("rb") as file:
            start = file.read(9)
        return [
            schnet4aim.read_file(path) if start.startswith((b"PK", b"\x80")) and start[8:] != b"{" else read_model(path)
        ]
    if nnaimgui.is_model_folder(path):
        return nnaimgui.read_folder(path)
    if found := schnet4aim.read_folder(path) + [read_model(file) for file in sorted(path.glob("*.safetensors"))]:
        return found
    inner = [folder.name for folder in sorted(path.iterdir()) if folder.is_dir()][:12]
    raise AimtrajError(
        f"{path} holds no model. Give an NNAIMGUI folder (with input.type), a folder of SchNet4AIM models, or a model "
        "file." + f" Its folders are {', '.join(inner)}." * bool(inner)
    )
