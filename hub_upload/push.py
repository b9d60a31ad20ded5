"""Upload a built folder to the Hub in one commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import huggingface_hub as hub  # It loads its parts at their first use.

from hub_upload.folder import built_files, matches
from mathflow_models.errors import UserError
from mathflow_models.text import printable


@dataclass(frozen=True)
class Upload:
    """One commit to one repository."""

    repo: str
    kind: Literal["dataset", "model", "space"]
    message: str
    files: Sequence[str] = ("*",)
    """Patterns for the part of the folder that goes to this repository."""
    replaces: Sequence[str] = ()
    """Patterns for files of an earlier upload, which would mislead if left beside this one."""
    keeps: Sequence[str] = ()
    """Files that are sent only if the repository lacks them."""
    creates: bool = True
    """Whether the repository is created if it does not exist."""


def push(folder: Path, uploads: Sequence[Upload], *, public: bool, pull_request: bool) -> None:
    """Make each upload from a built folder, and print where it went."""
    if not hub.get_token():
        raise UserError(f"No Hub token. Run `hf auth login` or set HF_TOKEN. {_kept(folder)}")
    api = hub.HfApi(library_name="lm-eval-mathflow")
    # All are checked first, so that a refusal never comes after half of the work is published.
    found = [_check(api, upload, folder, public, pull_request) for upload in uploads]
    for upload, info in zip(uploads, found, strict=True):
        with _reporting(upload, folder):
            if info is None:
                sdk = "static" if upload.kind == "space" else None
                api.create_repo(
                    upload.repo, repo_type=upload.kind, private=not public, space_sdk=sdk
                )
            siblings = info.siblings if info else None
            sent, stale = _changes(folder, upload, {file.rfilename for file in siblings or ()})
            deletions = [hub.CommitOperationDelete(name) for name in stale]
            additions = [hub.CommitOperationAdd(name, folder / name) for name in sent]
            commit = api.create_commit(
                upload.repo,
                [*deletions, *additions],
                commit_message=upload.message,
                repo_type=upload.kind,
                create_pr=pull_request,
            )
        if stale:
            gone = printable(", ".join(stale))
            print(f"The commit removes these files of an earlier upload: {gone}")
        private = info.private if info else not public
        print(
            f"{'Proposed' if commit.pr_url else 'Uploaded'} to {upload.repo}, which is "
            f"{'private' if private else 'public'}: {commit.pr_url or commit.commit_url}"
        )


def _changes(folder: Path, upload: Upload, there: set[str]) -> tuple[list[str], list[str]]:
    """The files to send and those to remove, given those that are `there` in the repository."""
    names = [name for name in built_files(folder) if matches(name, *upload.files)]
    kept = there.intersection(upload.keeps)
    sent = [name for name in names if name not in kept]
    stale = sorted(name for name in there.difference(names) if matches(name, *upload.replaces))
    return sent, stale


def _check(api: Any, upload: Upload, folder: Path, public: bool, pull_request: bool) -> Any:
    """The repository's state, or None if it is to be created."""
    with _reporting(upload, folder):
        try:
            info = api.repo_info(upload.repo, repo_type=upload.kind)
        except hub.errors.RepositoryNotFoundError:
            info = None
    if info is None and (pull_request or not upload.creates):
        alternative = ", or leave out --pr to create it" if upload.creates else ""
        raise UserError(
            f"There is no {upload.kind} repository {upload.repo} that your token can see. Check "
            f"the name{alternative}. {_kept(folder)}"
        )
    if info is not None and not info.private and not public:
        raise UserError(
            f"{upload.repo} is public, so anyone could read this upload, even as a pull request. "
            f"Add --public, or name another repository. {_kept(folder)}"
        )
    return info


@contextmanager
def _reporting(upload: Upload, folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client's errors share no base class.
        cause = " ".join(str(error).split())[:400]
        raise UserError(
            f"The upload to {upload.repo} failed ({type(error).__name__}: {cause}). "
            f"{_kept(folder)} Run the same command again; it skips large files that have arrived."
        ) from error


def _kept(folder: Path) -> str:
    return f"What was built is in {folder}."
