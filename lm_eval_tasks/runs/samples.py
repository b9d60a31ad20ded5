"""Logged samples that stay on disk, since a run's replies may not fit in memory."""

import json
import os
import sys
import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, overload

from lm_eval.utils import handle_non_serializable

from lm_eval_tasks.runs.validation import damaged
from lm_eval_tasks.sources.rows import json_values
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.storage import cache_folder, writing

Sample = dict[str, Any]

# Where a record has what models were asked and what they said.
_REPLY: Any = {"text": "", "reasoning": ""}
_CALL: Any = {"prompt": [], "reply": _REPLY}
_TEXTS: Any = {
    "perception": {"ei": "", "rp": "", "ei_calls": _CALL, "rp_calls": _CALL},
    "attempts": _CALL
    | {
        "tool": {"turns": {"reply": _REPLY, "feedback": "", "description": _CALL}},
        "judgements": {"*": {"replies": _REPLY}},
    },
}


def briefed(row: Sample) -> Sample:
    """A copy without the responses, whose record has empty prompts and replies."""
    kept = {key: value for key, value in row.items() if key not in ("resps", "filtered_resps")}
    return kept | {"doc": _emptied(row["doc"], _TEXTS)}


def _emptied(value: Any, empty: Any) -> Any:
    """A value of the wrong type stays, for validation to find."""
    if not isinstance(empty, dict):
        return type(empty)() if isinstance(value, type(empty)) else value
    if isinstance(value, list):
        return [_emptied(entry, empty) for entry in value]
    if not isinstance(value, dict):
        return value
    # A parser makes each key afresh for each sample.
    return {
        sys.intern(key): inner
        if (own := empty.get(key, empty.get("*"))) is None
        else _emptied(inner, own)
        for key, inner in value.items()
    }


def as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, default=handle_non_serializable)


class _OnDisk(Sequence[Sample]):
    """Each sample is read afresh when it is asked for."""

    def __init__(self, count: int = 0) -> None:
        self._starts = [0] * count

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        starts = self._starts[index]
        return list(map(self._read, starts)) if isinstance(starts, list) else self._read(starts)

    @abstractmethod
    def _read(self, start: int) -> Sample: ...


class NotJsonLines(Exception):
    """The file was saved again in another encoding or layout, and can only be read whole."""


class SampleFile(_OnDisk):
    """A `samples_<task>_<time>.jsonl`. It has the samples that `scan` has passed."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._state = path.absolute(), _state(path)

    def scan(self) -> Iterator[Sample]:
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    rows = [row for _, row in json_values(line.decode(), self._path)]
                except (UnicodeDecodeError, UserError) as error:
                    if self._starts and isinstance(error, UserError):
                        raise damaged(self._path, f"line {number} is not valid JSON") from error
                    raise NotJsonLines from error
                if rows[1:]:
                    raise NotJsonLines
                if rows:
                    self._starts.append(file.tell() - len(line))
                yield from rows

    def _read(self, start: int) -> Sample:
        with os_errors_as(f"Cannot read {self._path}"):
            if _state(self._path) != self._state:
                raise UserError(f"{self._path} changed while it was being read. Try again.")
            with self._path.open("rb") as file:
                file.seek(start)
                line = file.readline().decode("utf-8-sig")
        row: Sample = json.JSONDecoder(strict=False).raw_decode(line.lstrip())[0]
        return row


def _state(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_size, status.st_mtime_ns


class Spool(_OnDisk):
    """New samples, set in any order. Their file has no name, and so cannot be left behind."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        # The system's temporary folder is often in memory.
        with writing(cache_folder()):
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)

    def __setitem__(self, index: int, row: Sample) -> None:
        with writing(cache_folder()):
            self._starts[index] = self._file.seek(0, os.SEEK_END)
            self._file.write(f"{as_json(row)}\n".encode(errors="surrogatepass"))
            self._file.flush()

    def _read(self, start: int) -> Sample:
        self._file.seek(start)
        row: Sample = json.loads(self._file.readline())
        return row
