"""Find the commit that a Hub id stands for, so that a run reads and records one state of it."""

import logging
from pathlib import Path

from lm_eval_tasks.sources.locations import is_hub_id, is_mistyped_path, split_revision

logger = logging.getLogger(__name__)

MAIN = "main"


def at_commit(source: str) -> str:
    """A Hub id as `ID@COMMIT`, with any `#SPLIT` after it.

    Any other source stays as it is. So does one that is not found, for its reader to say why.
    """
    name, mark, part = source.partition("#")
    if not is_hub_id(name) or is_mistyped_path(name) or Path(source).exists():
        return source
    repository, revision = split_revision(name)
    commit = _commit(repository, revision or MAIN)
    return f"{repository}@{commit}{mark}{part}" if commit else source


def at_pin(repository: str, pin: str | None) -> str:
    """A benchmark's default source as `ID@COMMIT`: its pin, or `main` if that cannot be had."""
    if pin and _commit(repository, pin):
        return f"{repository}@{pin}"
    commit = _commit(repository, MAIN)
    if not commit:
        return f"{repository}@{pin or MAIN}"
    why = f"its pinned revision {pin} was not found" if pin else "no revision of it is pinned"
    logger.warning("Reading %s@%s, its main branch, because %s.", repository, commit, why)
    return f"{repository}@{commit}"


def _commit(repository: str, revision: str) -> str | None:
    """The commit of a revision, or None if it is not found.

    The client names a download's folder after the commit, and knows it offline as well.
    """
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            repository,
            repo_type="dataset",
            revision=revision,
            allow_patterns=["README.md", ".gitattributes"],
        )
    except Exception:  # The client's errors share no base class.
        return None
    return Path(folder).name
