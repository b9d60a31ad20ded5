"""The results that a card may show: those of runs that used these very weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hub_upload.model.checkpoint import CheckpointCopy
from hub_upload.results import CheckedSubmission, Consent, submission_of
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.runs.files import read_run
from lm_eval_tasks.runs.model_names import pipeline_in
from mathflow_models.errors import UserError


@dataclass(frozen=True)
class Evidence:
    """A run that used a checkpoint, as a submission."""

    checked: CheckedSubmission
    roles: Sequence[str]
    """The roles that the checkpoint played."""
    weights: str
    """The fingerprint that the run recorded."""


def read_evidence(places: Sequence[Path], copy: CheckpointCopy, consent: Consent) -> list[Evidence]:
    """Read the runs for a card. Raises UserError for one that did not use these weights."""
    return [_evidence(place, copy, consent) for place in places]


def _evidence(place: Path, copy: CheckpointCopy, consent: Consent) -> Evidence:
    run = read_run(place, brief=True)
    roles = pipeline_in(run.results).get("roles", {})
    weights = {name: role.get("identity", {}).get("weights") for name, role in roles.items()}
    if not any(weights.values()):
        raise UserError(
            f"{place} ran no folder through hf: or vllm:, so it cannot be tied to these weights. "
            f"Evaluate with --model mathflow and hf:{copy.source}."
        )
    ours = {
        name: found
        for name, found in weights.items()
        if found in (copy.source_fingerprint, copy.fingerprint)
    }
    if not ours:
        raise UserError(
            f"{place} was run with other weights than {copy.source} holds now, or with other "
            "configuration files. Evaluate this checkpoint, and name that run."
        )
    # A task that scores descriptions asks the inference model for them.
    direct = [name for name in run.samples if declared(run.provenance(name).benchmark).marks_facts]
    if "inference" not in ours and direct:
        note = f"{', '.join(direct)} in {place} tested the inference model, which is another one."
        run = replace(run, samples={k: v for k, v in run.samples.items() if k not in direct})
        if not run.samples:
            raise UserError(f"{note} Run it with inference=hf:{copy.source}.")
        copy.notes.append(f"{note} It is left out.")
    try:
        checked = submission_of([run], None, consent)
    except UserError as error:
        raise UserError(f"{place}: {error}") from error
    return Evidence(checked, list(ours), next(iter(ours.values())))
