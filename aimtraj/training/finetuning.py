"""Teaching a model of q, λ and δ a few new labels without its forgetting the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.labels import Label, read_labels
from aimtraj.models import ModelLike, load_model
from aimtraj.models.file import Stored, write_model
from aimtraj.models.moment.model import MomentModel
from aimtraj.models.protocol import Model
from aimtraj.system.elements import SYMBOLS
from aimtraj.training.setting import check_model_path, import_torch, torch_state

if TYPE_CHECKING:
    import pandas as pd

type Labels = str | PathLike[str] | Label

_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 60, 400, 5000
_FEWEST_FOR_TRIAL = 4


@dataclass(frozen=True, eq=False)
class Tuning:
    """The outcome of `finetune`."""

    model: Model
    path: Path
    errors: pd.DataFrame  # mean absolute errors before and after, and the change on other chemistry


def finetune(
    labels: Labels | Sequence[Labels],
    output: str | PathLike[str],
    model: ModelLike = None,
    *,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    verbose: bool = False,
) -> Tuning:
    """Fit a model to new labels while it rehearses its own answers on a broad set of structures.

    A trial first holds out a quarter of the labels, to show what is gained on unseen ones. The model that is written
    has learnt them all.

    Parameters
    ----------
    labels : label files, folders of them, or `Label`s
    output : the .safetensors file to write
    model : the model to start from; by default the bundled one
    """
    path = Path(output).expanduser()
    check_model_path(path, overwrite)
    if steps is not None and steps < 1:
        raise AimtrajError(f"steps={steps} is too few. Give 1 or more, or leave it out.")
    if not isinstance(start := load_model(model), MomentModel):
        raise AimtrajError(f"{start.card.name} is no single network for q, λ and δ. Fine-tune it with `aimtraj train`.")
    sources = [labels] if isinstance(labels, str | PathLike | Label) else labels
    found = [x for s in sources for x in ([s] if isinstance(s, Label) else read_labels(Path(s).expanduser()))]
    _check_labels(found, start.stored)
    torch = import_torch()
    import pandas as pd

    from aimtraj.training.rehearsal import ATOMS, Rehearsal

    atoms, rng = sum(len(label.numbers) for label in found), np.random.default_rng(seed)
    steps = steps or int(np.clip(_EPOCHS * atoms // ATOMS, _FEWEST_STEPS, _MOST_STEPS))
    with torch_state(torch, 1, seed):
        rehearsal, rows = Rehearsal(start.stored), {}
        examples = [rehearsal.example(found[k], f"Label {k}") for k in rng.permutation(len(found))]
        if len(examples) >= _FEWEST_FOR_TRIAL:
            unseen, rest = examples[: len(examples) // 4], examples[len(examples) // 4 :]
            rows["held out, before"] = rehearsal.errors(rehearsal.start, unseen)
            rows["held out, after"] = rehearsal.errors(rehearsal.tune(rest, steps, rng, verbose), unseen)
        network = rehearsal.tune(examples, steps, rng, verbose)
        rows["all labels, before"] = rehearsal.errors(rehearsal.start, examples)
        rows["all labels, after"] = rehearsal.errors(network, examples)
        rows["change elsewhere"] = rehearsal.errors(network, rehearsal.unrehearsed)
        arrays = rehearsal.export(network, examples)
    card = start.card
    history = {
        "start": {"name": card.name, "fingerprint": card.fingerprint},
        "steps": steps,
        "seed": seed,
        "errors": rows,
    }
    details = {**card.details, "finetuning": [*card.details.get("finetuning", ()), history]}
    write_model(path, start.stored._replace(card=replace(card, name=path.stem, details=details), arrays=arrays))
    return Tuning(load_model(path), path, pd.DataFrame.from_dict(rows, orient="index"))


def _check_labels(labels: Sequence[Label], start: Stored) -> None:
    if not labels:
        raise AimtrajError("There are no labels. Give a file from `aimtraj check` or `aimtraj label`.")
    name, own = start.card.name, start.card.details.get("method")
    for k, label in enumerate(labels):
        if lacking := " ".join(SYMBOLS[z] for z in sorted(set(label.numbers.tolist()) - set(start.card.elements))):
            raise AimtrajError(f"Label {k} has {lacking}, which {name} lacks. Remove it, or train a new model.")
        # AIMAll's summaries name no basis.
        if own and _plain(label.method) not in (_plain(own), _plain(f"{own.partition('/')[0]} (AIMAll)")):
            raise AimtrajError(
                f"Label {k} is at {label.method} and {name} at {own}, so the two would contradict each other. Label at "
                f"{own}, or move the whole model to another level with `aimtraj train --start`."
            )


def _plain(method: str) -> str:
    return method.lower().replace("-", "")
