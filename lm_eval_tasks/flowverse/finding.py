"""Find FlowVerse's records and pictures, in a copy or in the Hub release of unknown layout."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lm_eval_tasks.flowverse import release
from lm_eval_tasks.generated.cached import sample_problems
from lm_eval_tasks.sources.discovery import find_table
from lm_eval_tasks.sources.locations import is_hub_id, locate, split_revision
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 30
TEXT_FIELDS = ("DI", "IP", "EC1", "EC2", "only_question", "question", "fully_question")
IMAGE_FIELDS = ("img_1", "img_5", "img_6")
RAW_IMAGE_FIELDS = ("img_raw", "raw_image", "raw_img", "img_0", "img", "image")
_KEY_FIELDS = ("only_question", "answer")
# With pictures for fewer of the records than this, we have misread where the pictures are.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Found:
    """FlowVerse's records as they were found, with the places of their pictures."""

    rows: list[Row]
    file: Path
    roots: list[Path]
    """The folders in which to look for the rows' images."""
    address: str | None = None
    """Where the records are published, if that is not in the source."""
    unpictured: list[Row] = field(default_factory=list)
    """Further records of the authors, which the Hub release has no picture for."""


def find(source: str, images: str | None = None) -> Found:
    elsewhere = [locate(images, "flowverse_images")] if images else []
    if is_hub_id(source) and split_revision(source)[0] == release.HUB_ID:
        return _official(source, elsewhere)
    place = sample_problems(SAMPLE_SIZE) if source == "sample" else locate(source, "flowverse_data")
    rows, file = find_table(place, _KEY_FIELDS)
    return Found(rows, file, elsewhere or [file.parent, *filter(Path.is_dir, [place])])


def pictures_of(rows: Sequence[Row], roots: Sequence[Path]) -> Pictures:
    values = (row.get(name) for row in rows for name in (*IMAGE_FIELDS, *RAW_IMAGE_FIELDS))
    return Pictures(roots, values, "Name the images' folder or archive with flowverse_images=PATH.")


def missing_fields(rows: Sequence[Row]) -> list[str]:
    """A field that no record has means another layout, and would empty a version without a word."""
    expected = (*TEXT_FIELDS, *IMAGE_FIELDS, "choices", "solution")
    return [name for name in expected if not any(name in row for row in rows)]


def _official(source: str, elsewhere: list[Path]) -> Found:
    """The Hub release's own records, unless the authors' file has more that it has pictures for."""
    try:
        place = locate(source, "flowverse_data")
    except UserError as error:
        raise UserError(
            f"{error} The records are at {release.RECORDS_URLS[0]}; name them and their images "
            "with flowverse_data=FILE flowverse_images=PATH."
        ) from error
    own = _own_records(place, elsewhere)
    if own and len(own.rows) >= release.SIZE:
        return own
    held = f"only {len(own.rows):,} of the {release.SIZE:,}" if own else "no single set of"
    why = f"{release.HUB_ID} holds {held} records"
    rows, file = find_table(release.authors_records(why), _KEY_FIELDS)
    roots = own.roots if own else elsewhere or [place]
    unpictured = _unpictured(rows, roots)
    if own and len(rows) - len(unpictured) <= len(own.rows):
        return own
    if elsewhere or len(rows) - len(unpictured) < _LEAST_SHARE * len(rows):
        unpictured = []  # Each is then a fault.
    address = release.RECORDS_URLS[0]
    logger.warning("%s, so the records are those of %s, kept at %s.", why, address, file)
    lacking = set(unpictured)
    return Found([row for row in rows if row not in lacking], file, roots, address, unpictured)


def _own_records(place: Path, elsewhere: list[Path]) -> Found | None:
    """None if the release has no records, several sets of them, or one in another layout."""
    try:
        rows, file = find_table(place, _KEY_FIELDS)
    except UserError:
        return None
    return None if missing_fields(rows) else Found(rows, file, elsewhere or [file.parent, place])


def _unpictured(rows: Sequence[Row], roots: Sequence[Path]) -> list[Row]:
    """The rows that name pictures, none of which is there."""
    pictures = pictures_of(rows, roots)
    named = ((row, [*filter(None, map(row.get, IMAGE_FIELDS))]) for row in rows)
    return [row for row, images in named if images and not any(map(pictures.has, images))]
