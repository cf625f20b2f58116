"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from aimtraj.errors import AimtrajError

ResultFile = Annotated[
    Path, Argument(metavar="RESULT.h5", help="A result of `aimtraj run`, the analysis or the reporter.")
]
Topology = Annotated[str, Argument(metavar="TOPOLOGY", help="A topology, or a file that names its atoms (XYZ, PDB).")]
Start = Annotated[int | None, Option(help="The first frame, from 0.")]
Stop = Annotated[int | None, Option(help="The frame to stop before.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress and no summary.")]

Model = Annotated[
    str | None,
    Option(
        "--model",
        "-m",
        help="A model file, an NNAIMGUI or SchNet4AIM model folder, or eem:NAME. Default: the bundled model.",
    ),
]
Equilibration = Annotated[
    str | None, Option("--equilibration", metavar="SCHEME", help="A charge equilibration scheme, by name or as 1-13.")
]
Scope = Annotated[
    str | None, Option("--scope", metavar="system|molecule", help="What the equilibration scheme acts on.")
]
Raw = Annotated[bool, Option("--raw", help="Give the model's own output, untouched.")]
Device = Annotated[str, Option("--device", metavar="cpu|cuda", help="Where the model runs.")]
Threads = Annotated[int | None, Option("--threads", min=1, help="Threads to use. Default: every core allowed.")]

Functional = Annotated[str, Option(help="A density functional, or HF, by its name in PySCF.")]
Basis = Annotated[str, Option(help="A basis set, by its name in PySCF.")]

Charge = Annotated[
    list[str] | None,
    Option(
        "--charge",
        metavar="Q | SEL=Q",
        help="The total charge, or the charge of each molecule in a selection (repeatable). "
        "Default: from the topology, else from valences.",
    ),
]
Elements = Annotated[
    list[str] | None,
    Option(
        "--element",
        "--elements",
        metavar="KEY=SYMBOL",
        help="The element of an atom name, type or selection, as in 1=O,2=H; X drops a site. Repeatable.",
    ),
]
Exclude = Annotated[
    str | None,
    Option("--exclude", metavar="SEL", help="Atoms to take out altogether: alchemical, constant-pH or ghost atoms."),
]
Box = Annotated[
    str | None,
    Option(
        "--box",
        metavar="A,B,C | none",
        help="A periodic box for every frame (lengths, then any angles), in place of the file's; 'none' for no box.",
    ),
]
TopologyFormat = Annotated[
    str | None, Option("--topology-format", metavar="NAME", help="MDAnalysis's name for the topology's format.")
]
Format = Annotated[str | None, Option("--format", metavar="NAME", help="The same for the trajectories.")]
ReaderOptions = Annotated[
    list[str] | None,
    Option(
        "--reader-option",
        metavar="KEY=VALUE",
        help="For MDAnalysis's parser, such as atom_style='id type x y z' or include_dir=DIR. Repeatable.",
    ),
]


def open_files(
    topology: str, trajectories: Sequence[str], topology_format: str | None, format: str | None, extra: list[str] | None
) -> Any:
    """The Universe that a command's arguments name."""
    from aimtraj.inputs import open_universe

    given = named_values(extra, "--reader-option", "KEY=VALUE, such as atom_style='id type x y z'")
    return open_universe(topology, trajectories, topology_format=topology_format, format=format, **given)


def named_values(texts: Sequence[str] | None, option: str, form: str, *, last: bool = False) -> dict[str, str]:
    """NAME=VALUE options as a dict, split at the first "=" or at the last."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in (text.rpartition if last else text.partition)("="))
        if not (name and equals and value):
            raise AimtrajError(f"{option} {text!r} is not understood. Write it as {form}.")
        if found.setdefault(name, value) != value:
            raise AimtrajError(f"{option} gives {name!r} twice, as {found[name]!r} and {value!r}. Keep one.")
    return found


def parse_scheme(text: str | None) -> str | int | None:
    """--equilibration as the Python interface takes it."""
    return int(text) if text is not None and text.isdecimal() else text


def parse_elements(texts: Sequence[str] | None) -> dict[str, str] | list[str] | None:
    """--element as the Python interface takes it."""
    entries = [entry.strip() for text in texts or () for entry in text.split(",")]
    if entries and not any("=" in entry for entry in entries):  # one for each type, or for each atom
        return [symbol for entry in entries for symbol in entry.split()]
    return named_values(entries, "--element", "KEY=SYMBOL, such as 1=O or 'resname CA=Ca'", last=True) or None


def parse_charge(texts: Sequence[str] | None) -> int | dict[str, int] | None:
    """--charge as the Python interface takes it."""
    if not texts:
        return None
    try:
        if len(texts) == 1 and "=" not in texts[0]:
            return int(texts[0])
        named = named_values(texts, "--charge", "one total, such as -1, or as 'resname LIG=-1' for each", last=True)
        return {selection: int(value) for selection, value in named.items()}
    except ValueError:
        raise AimtrajError(f"--charge takes whole numbers, such as -1, not {' '.join(texts)!r}.") from None


def parse_box(text: str | None) -> list[float] | list[list[float]] | Literal[False] | None:
    """--box as the Python interface takes it."""
    if text is None or text.lower() == "none":
        return None if text is None else False
    try:
        values = [float(value) for value in text.replace(",", " ").split()]
    except ValueError:
        raise AimtrajError(f"--box takes lengths in Å, as in 20,20,20, or 'none', not {text!r}.") from None
    return [values[:3], values[3:6], values[6:]] if len(values) == 9 else values * (3 if len(values) == 1 else 1)
