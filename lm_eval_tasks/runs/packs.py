"""A packed run: a zip file of the harness's files, `pack.json` and `images/<hash>`."""

import json
import logging
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError
from mathflow_models.images import Image

logger = logging.getLogger(__name__)

PACK_FORMAT = 1
MANIFEST = "pack.json"


class _Manifest(BaseModel):
    pack_format: int


def write_pack(
    path: Path, documents: Mapping[str, Iterable[str]], images: Iterable[str]
) -> list[str]:
    """Zip the lines of each named document, and some images. Returns those that the store lacks."""
    missing = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, json.dumps({"pack_format": PACK_FORMAT}))
        for name, lines in documents.items():
            with archive.open(name, "w", force_zip64=True) as file:
                file.writelines(f"{line}\n".encode(errors="replace") for line in lines)
        for digest in sorted(images):
            try:
                archive.writestr(f"images/{digest}", Image(digest).read(), zipfile.ZIP_STORED)
            except UserError:
                missing.append(digest)
    return missing


def is_pack(path: Path, results: Path) -> bool:
    """Whether `path` is a pack of the run that has this results file."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {MANIFEST, results.name} <= set(archive.namelist())


def restore_images(folder: Path) -> None:
    """If `folder` is an unzipped pack, put its images in the store, where all readers look."""
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return
    try:
        version = _Manifest.model_validate_json(read_text(manifest)).pack_format
    except ValidationError:
        raise UserError(f"{manifest} names no pack_format. Pack the run again.") from None
    if version > PACK_FORMAT:
        raise UserError("This run was packed by a later release. Upgrade lm-eval-mathflow.")
    for file in sorted(folder.glob("images/[0-9a-f]*")):
        try:
            if Image(file.name).path.is_file():
                continue
            stored = Image.from_file(file)
            if stored.digest != file.name:
                logger.warning("The packed image %s was altered, and counts as missing.", file.name)
        except UserError as error:
            logger.warning("A packed image counts as missing. %s", error)
