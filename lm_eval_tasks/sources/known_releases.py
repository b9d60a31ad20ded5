"""Recognise the files that a benchmark's authors published, wherever they were read from."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import RowError
from mathflow_models.support.hashing import digest

Docs = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class KnownContent:
    """Digests of a benchmark's releases. They do not depend on a file's format or its order."""

    fields: Sequence[str] = ()
    """The fields of a problem's document that decide its prompt and its score."""
    records: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By variant, the `records_digest` of each release."""
    pictures: Mapping[str, str] = field(default_factory=dict)
    """By variant, the `pictures_digest`. Without one, the records alone decide."""
    blobs: Collection[str] = ()
    """The git blob ids of JSON files of records for which we have no other digest."""

    def recognises(
        self, variant: str, docs: Docs, faults: int, pictures: Pictures, file: Path | None
    ) -> bool:
        """Whether the data that was read is one of the releases.

        `docs` are the sound problems, `faults` counts the others, and `file` held them all.
        """
        if file and file.suffix == ".json" and blob_id(file.read_bytes()) in self.blobs:
            return True
        if self.records_digest(docs, faults) not in self.records.get(variant, ()):
            return False
        if variant not in self.pictures:
            return True
        try:
            return pictures_digest(docs, pictures) == self.pictures[variant]
        except RowError:  # The release has every picture.
            return False

    def records_digest(self, docs: Docs, faults: int) -> str:
        """A digest of each problem's `fields`, and of the number of faulty records."""
        records = {doc["id"]: [doc.get(name) for name in self.fields] for doc in docs}
        return digest([faults, records])


def pictures_digest(docs: Docs, pictures: Pictures) -> str:
    """A digest of the bytes of each problem's image.

    Pixels would take long to decode, and differ between JPEG decoders.
    """
    return digest({doc["id"]: pictures.digest(doc["image"]) for doc in docs})


def blob_id(data: bytes) -> str:
    """What `git hash-object` gives for a file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
