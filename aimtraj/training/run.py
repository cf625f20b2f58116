"""A training run, from a recipe to a model file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aimtraj.equilibration import error_statistics
from aimtraj.errors import AimtrajError
from aimtraj.models import build_model, load_model
from aimtraj.models.file import Stored, write_model
from aimtraj.models.protocol import Model
from aimtraj.models.published.cards import PROPERTIES
from aimtraj.system.chemistry import Chemistry
from aimtraj.training import cards
from aimtraj.training.assessment import error_table, parities
from aimtraj.training.data import Structure, read_structures
from aimtraj.training.recipe import QTAIM, Recipe, make_recipe
from aimtraj.training.setting import check_model_path, import_torch, torch_state
from aimtraj.training.splits import Split, bond_graph, draw_split, read_split

if TYPE_CHECKING:
    import pandas as pd

_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 80, 500, 100_000  # the default length of a run; fine-tuning takes a third


@dataclass(frozen=True, eq=False)
class Training:
    """The outcome of `train`."""

    model: Model
    path: Path
    figure: Path  # learning curves and parity plots
    errors: pd.DataFrame  # on the test structures, or the validation ones if there are none
    curve: pd.DataFrame  # step, training, validation
    split: Split


def train(
    recipe: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    verbose: bool = False,
    **keys: Any,
) -> Training:
    """Fit a model to labelled structures, and write it with its card, learning curves and parity plots.

    Parameters
    ----------
    recipe : a TOML file, or a mapping with the same keys
    resume : go on from the checkpoint of a run that was stopped, if there is one
    overwrite : replace the output, its figure and any checkpoint
    verbose : show progress
    **keys : any key of a recipe, such as `data`, `output`, `property`, `architecture` or `start`
    """
    own = make_recipe(recipe, keys)
    path, figure, checkpoint = _outputs(own, resume, overwrite)
    torch = import_torch()
    import pandas as pd

    from aimtraj.training import figures, loop, tuning
    from aimtraj.training.indices import IndicesTask
    from aimtraj.training.properties import PropertyTask

    named = PROPERTIES.get(own.property or "", own.property)
    start = None if own.start is None else tuning.starting_point(own.start, named)
    wanted = cards.wanted_property(own, start)
    structures = read_structures(own.data, wanted or "property", own.charge)
    name, chemistries = cards.choose_property(wanted, structures), [s.chemistry() for s in structures]
    split = _split(own, structures, chemistries)
    card, summary = cards.make_card(own, name, structures, split, start), _summary(own, structures, split, start)
    atoms = sum(len(structures[k].numbers) for k in split.training)
    steps = int(np.clip(_EPOCHS * atoms // own.batch_atoms, _FEWEST_STEPS, _MOST_STEPS)) // (3 if start else 1)
    schedule = own.steps or steps, own.batch_atoms, own.learning_rate or (3e-4 if start else 3e-3), own.weight_decay
    identity = sha256(json.dumps(summary).encode()).hexdigest()
    plan = loop.Plan(*schedule, own.patience, own.seed, _device(torch, own.device), identity)
    with torch_state(torch, own.threads, own.seed):
        task = (IndicesTask if name == QTAIM else PropertyTask)(own, card, structures, chemistries, split, start)
        progress = loop.run(task, split, plan, checkpoint, resume and checkpoint.exists(), verbose)
        stored = task.export()
    held_out = "test" if len(split.test) else "validation"
    stored = _with_statistics(stored, name, [structures[k] for k in split.validation])
    found = parities(build_model(stored), [structures[k] for k in getattr(split, held_out)])
    errors = {held_out: {key: parity.errors() for key, parity in found.items()}}
    details = {**stored.card.details, "training": summary | {"curve": progress.curve[1:]}, "errors": errors}
    write_model(path, stored._replace(card=replace(stored.card, details=details)))
    curve = pd.DataFrame(progress.curve, columns=["step", "training", "validation"])
    figures.draw(curve, found, {**card.atom_units, **card.pair_units}, held_out).savefig(figure, dpi=130)
    checkpoint.unlink(missing_ok=True)
    return Training(load_model(path), path, figure, error_table(found), curve, split)


def _outputs(recipe: Recipe, resume: bool, overwrite: bool) -> tuple[Path, Path, Path]:
    """The model file, its figure and its checkpoint, checked before any work is done."""
    path = Path(recipe.output).expanduser()
    check_model_path(path, overwrite)
    figure, checkpoint = path.with_suffix(".png"), path.with_suffix(".checkpoint")
    if checkpoint.exists() and not (resume or overwrite):
        raise AimtrajError(
            f"{checkpoint} holds a run that was stopped. Go on (--resume), or start again (--overwrite)."
        )
    if figure.exists() and not overwrite:
        raise AimtrajError(f"{figure} already exists. Choose another output, or replace it (--overwrite).")
    return path, figure, checkpoint


def _split(recipe: Recipe, structures: Sequence[Structure], chemistries: Sequence[Chemistry]) -> Split:
    if recipe.split not in ("molecule", "structure"):
        return read_split(Path(recipe.split).expanduser(), len(structures))
    systems = [s.system or bond_graph(s.numbers, c.first.bonds) for s, c in zip(structures, chemistries, strict=True)]
    elements = [set(s.numbers.tolist()) for s in structures]
    for attempt in range(20):  # until no element is left to the held-out structures alone
        seed = recipe.seed + (attempt << 64)
        split = draw_split(systems, recipe.validation, recipe.test, seed, recipe.split == "molecule")
        if set().union(*(elements[k] for k in split.training)) == set().union(*elements):
            break
    return split


def _summary(recipe: Recipe, structures: Sequence[Structure], split: Split, start: Stored | None) -> dict[str, Any]:
    """What decides the outcome, as JSON with no paths: a card travels, and a run may resume in another folder."""
    digest = sha256(np.concatenate(split))
    for s in structures:
        for array in (s.numbers, s.positions, *s.atoms.values(), *s.pairs.values(), s.box, s.charge):
            digest.update(np.array(np.nan if array is None else array, float).tobytes())
    skipped = ("data", "output", "start", "device", "threads")
    keys = {key: value for key, value in vars(recipe).items() if key not in skipped and value is not None}
    return {
        "recipe": keys | {key: Path(keys[key]).name for key in ("split", "functions") if key in keys},
        "data": digest.hexdigest()[:16],
        "structures": {side: len(rows) for side, rows in split._asdict().items()},
        "start": start and {"name": start.card.name, "fingerprint": start.card.fingerprint},
    }


def _with_statistics(stored: Stored, name: str, validation: Sequence[Structure]) -> Stored:
    """A model of charges gets the statistics that equilibration needs, and a scheme if it needs one."""
    if name not in (QTAIM, "charges"):
        return stored
    own = parities(build_model(stored), validation, raw=True).get("charges")
    details: dict[str, Any] = {
        "statistics": error_statistics(own.numbers[:, 0], own.predicted, own.true) if own else {}
    }
    if name != QTAIM:
        details["equilibration"] = "sigma" if details["statistics"] else "constant"
    return stored._replace(card=replace(stored.card, details=details))


def _device(torch: Any, name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not (name.partition(":")[0] == "cuda" and torch.cuda.is_available()):
        raise AimtrajError(f"torch finds no device {name!r}. Give 'auto', 'cpu', or 'cuda' where there is a GPU.")
    return name
