"""FlowVerse's official data: the Hub release, with the records that its authors keep on GitHub."""

import hashlib
import logging
from pathlib import Path

from mathflow_models.errors import UserError
from mathflow_models.storage import cache_folder, write_whole

logger = logging.getLogger(__name__)

HUB_ID = "MathFlow-ZJU/MathFlow"
SIZE = 2000
RECORDS_URL = (
    "https://raw.githubusercontent.com/MathFlow-zju/MathFlow/"
    "7737e4d5b4e54a0047f7696f2b168740b63f2eb0/DATA/final_2000.json"
)
RECORDS_BLOB = "5b336a1840afd1064c6e1a5b43106300eed2615c"
"""What `git hash-object` gives for that file."""


def authors_records(why: str) -> Path:
    """The pinned file, downloaded once. `why` says what the Hub release lacks."""
    path = cache_folder().absolute() / "downloads" / RECORDS_BLOB / "final_2000.json"
    if not (path.is_file() and _blob_id(path.read_bytes()) == RECORDS_BLOB):
        try:
            write_whole(path, _download())
        except OSError as error:
            raise UserError(
                f"{why}, and {RECORDS_URL} could not be downloaded ({error}). Fetch that file "
                f"elsewhere and put it at {path}, or pass --metadata flowverse_data=FILE "
                "flowverse_images=FOLDER_OR_HUB_ID."
            ) from error
    logger.warning("%s, so the records are those of %s, kept at %s.", why, RECORDS_URL, path)
    return path


def _download() -> bytes:
    import requests
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise OSError("HF_HUB_OFFLINE is set")
    try:
        response = requests.get(RECORDS_URL, timeout=30)
    except requests.RequestException as error:
        raise OSError(type(error).__name__) from error
    if not response.ok:
        raise OSError(f"HTTP {response.status_code}")
    if (found := _blob_id(response.content)) != RECORDS_BLOB:
        raise OSError(f"what came has the git blob id {found}, not {RECORDS_BLOB}")
    return response.content


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
