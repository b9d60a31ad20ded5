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
from lm_eval_tasks.sources.json_files import json_values
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.storage import cache_folder, writing

Sample = dict[str, Any]
"""One row of a samples file, as lm-eval logs it. Its `doc` is our `Record`."""

# The places in a record that hold prompts and replies, each with its empty value. "*" is any key.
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


def without_texts(row: Sample) -> Sample:
    """A copy of a sample without its responses, and with its record's texts left empty."""
    kept = {key: value for key, value in row.items() if key not in ("resps", "filtered_resps")}
    return kept | {"doc": _emptied(row["doc"], _TEXTS)}


def _emptied(value: Any, empty: Any) -> Any:
    """`value`, emptied where `empty` says. One of the wrong type stays, for validation to find."""
    if not isinstance(empty, dict):
        return type(empty)() if isinstance(value, type(empty)) else value
    if isinstance(value, list):
        return [_emptied(entry, empty) for entry in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, inner in value.items():
        inner_empty = empty.get(key, empty.get("*"))
        # The parser makes each key afresh for each sample, and interning keeps only one copy.
        result[sys.intern(key)] = inner if inner_empty is None else _emptied(inner, inner_empty)
    return result


def as_json(value: object, indent: int | None = None) -> str:
    """A sample or a results file, spelt as lm-eval would write it."""
    return json.dumps(value, indent=indent, ensure_ascii=False, default=handle_non_serializable)


class _OnDisk(Sequence[Sample]):
    """Samples in a file, known by where each starts. Each is read afresh when it is asked for."""

    def __init__(self, count: int = 0) -> None:
        self._starts = [0] * count

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [self._read(start) for start in self._starts[index]]
        return self._read(self._starts[index])

    @abstractmethod
    def _read(self, start: int) -> Sample: ...


class NotJsonLines(Exception):
    """The file was saved again in another encoding or layout, and can only be read whole."""


class SampleFile(_OnDisk):
    """A `samples_<task>_<time>.jsonl`. It is empty until `scan` has gone through it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path.absolute()
        self._state = _state(path)

    def scan(self) -> Iterator[Sample]:
        """Yield each sample once, and note where it starts."""
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    rows = [row for _, row in json_values(line.decode(), self._path)]
                except (UnicodeDecodeError, UserError) as error:
                    if self._starts and isinstance(error, UserError):
                        raise damaged(self._path, f"line {number} is not valid JSON") from error
                    raise NotJsonLines from error
                if len(rows) > 1:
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
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class Spool(_OnDisk):
    """New samples, set in any order, in a temporary file that cannot be left behind."""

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
