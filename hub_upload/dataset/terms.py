"""The licence and credit that a copy of a data set must carry."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub_upload.cards import TAG, licence_id, read_header
from hub_upload.folder import matches
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.sources.locations import is_hub_id, locate, split_revision
from mathflow_models.errors import UserError

_SOURCE_CARD = "SOURCE_CARD.md"
_NOTICES = ("LICEN[CS]E*", "COPYING*", "NOTICE*", "CITATION*", "SOURCE*.md")
# Generated problems are made of this project's own sentences and drawings.
_OUR_LICENCE = "apache-2.0"


@dataclass(frozen=True)
class Terms:
    """What a copy of a data set says about its licence and its authors."""

    header: dict[str, Any]
    """For the card's front matter, from which a later export reads them again."""
    files: dict[str, Path]
    """The source's own notices, by the name that they get."""


def find_terms(
    source: str, release: Release, *, generated: bool, licence: str | None, credit: str | None
) -> Terms:
    """Take the terms from the source, or else from the user. Raises UserError if neither says.

    `generated` says that all of the problems are ours.
    """
    folder = _folder(source)
    card = read_header(folder) if folder else {}
    files = _notices(folder, card) if folder else {}
    stated = _stated_licence(source, release, card)
    chosen = licence_id(licence) if licence else None
    if stated and chosen:
        allowed = stated if isinstance(stated, list) else [stated]
        if chosen not in allowed:
            raise UserError(
                f"{source} is under {stated}, and a copy keeps that. Leave out --license."
            )
    final = stated or chosen or (_OUR_LICENCE if generated else None)
    if not final:
        sentences = [f"The licence of {source} is unknown. State it with --license, such as mit."]
        sentences += [f"See {path}." for name, path in files.items() if name.startswith("LICEN")]
        if release.licence:
            sentences.append(f"The {release.title} release is {release.licence}.")
        raise UserError(" ".join(sentences))
    author = credit or card.get("attribution") or (TAG if generated else release.credit)
    if not author:
        raise UserError(f"Say who made {source} with --credit, which the card will carry.")
    header = {
        "license": final,
        "license_name": card.get("license_name"),
        "license_link": card.get("license_link"),
        "attribution": author,
    }
    return Terms(header, files)


def _notices(folder: Path, card: Mapping[str, Any]) -> dict[str, Path]:
    files = {
        path.name: path
        for path in sorted(folder.iterdir())
        if path.is_file() and matches(path.name, *_NOTICES)
    }
    # Any other README is somebody's notes, and a card of ours has nothing that the next lacks.
    if card and TAG not in (card.get("tags") or ()):
        files[_SOURCE_CARD] = folder / "README.md"
    return files


def _stated_licence(source: str, release: Release, card: Mapping[str, Any]) -> Any:
    """An id or a list of ids, from the source's card or from what we know of the release."""
    if card.get("license") and card["license"] != "unknown":
        return card["license"]
    is_release = split_revision(source)[0] == release.hub_id
    return release.licence if is_release else None


def _folder(source: str) -> Path | None:
    """Where the source keeps its card and licence."""
    if source == "sample":
        return None
    if is_hub_id(source):
        from huggingface_hub import snapshot_download

        repository, revision = split_revision(source)
        try:
            folder = snapshot_download(
                repository,
                repo_type="dataset",
                revision=revision,
                allow_patterns=["README.md", *_NOTICES],
            )
        except Exception as error:  # The client's errors share no base class.
            raise UserError(
                f"Cannot fetch the card and licence of {source} ({type(error).__name__}). "
                "Check the network and run the command again."
            ) from error
        return Path(folder)
    place = locate(source, "SOURCE")
    if place.is_file():
        return place.parent.parent if place.parent.name == "data" else place.parent
    # An archive usually holds one folder with everything in it.
    inside = [path for path in place.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else place
