"""A stage's samples, in an SQLite file, so that memory does not grow with the data."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel
from tqdm import tqdm

from lm_eval_tasks.generated.textbook import VERSION as DRAWING_VERSION
from mathflow_models.errors import UserError
from mathflow_models.images import FileImage, Image
from mathflow_models.perception_styles import PerceptionPrompts
from mathflow_models.support.hashing import digest, fingerprint
from mathflow_models.support.storage import cache_folder, writing
from training.data.reading import read_source
from training.data.samples import Dropped, Entry, Sample
from training.data.screening import ImageKeys, image_keys, screen, text_key
from training.data.splitting import FAILED_CALL, Splitter
from training.recipe import Recipe, Stage, Textbook

FORMAT = 2
"""Format 1 has no facts, no sketches and no order within a source."""
VALIDATION = "validation"
_CHUNK = 512
# A pool is a kind of sample, or `validation`. A sample is also in its source's part of its pool,
# `own_pool`. `lot` and `own_lot` order the two. `marks` has the keys of pictures and texts.
_TABLES = f"""
PRAGMA user_version = {FORMAT};
PRAGMA journal_mode = OFF;
CREATE TABLE entries (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE marks (mark TEXT, place TEXT, PRIMARY KEY (mark, place)) WITHOUT ROWID;
CREATE TABLE samples (pool TEXT, lot TEXT, sample TEXT, own_pool TEXT, own_lot TEXT);
CREATE TABLE sketches (image TEXT PRIMARY KEY, file TEXT, place TEXT, sketch BLOB);
CREATE TABLE summary (summary TEXT);
"""
_SHUFFLE = """
CREATE TABLE ranks (pool TEXT, rank INT, sample INT, PRIMARY KEY (pool, rank)) WITHOUT ROWID;
INSERT INTO ranks
SELECT pool, row_number() OVER (PARTITION BY pool ORDER BY lot) - 1, rowid FROM samples;
INSERT INTO ranks
SELECT own_pool, row_number() OVER (PARTITION BY own_pool ORDER BY own_lot, rowid) - 1, rowid
FROM samples;
"""


class SourceCounts(BaseModel):
    """What one source gave and left out, and the settings by which it is drawn from."""

    name: str
    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = {}
    examples: dict[str, str] = {}
    generated: dict[str, int] = {}
    """Kept problems that were generated, by split."""
    origins: list[str] = []
    pools: dict[str, int] = {}
    weight: float | None = None
    in_order: bool = False
    augment: bool = False
    textbook: Textbook | None = None
    """Its training samples are not stored."""
    drawing_version: int = 1
    """That of the textbook generator when the data was prepared."""

    @property
    def is_drawn_otherwise_now(self) -> bool:
        return bool(self.textbook) and self.drawing_version != DRAWING_VERSION

    def drop(self, dropped: Dropped) -> None:
        self.dropped[dropped.reason] = self.dropped.get(dropped.reason, 0) + 1
        self.examples.setdefault(dropped.reason, dropped.where)


class CorpusSummary(BaseModel):
    """What a corpus holds. Its fingerprint changes with any of its samples."""

    sources: list[SourceCounts]
    pools: dict[str, int]
    """Training samples by kind, and `validation`."""
    fingerprint: str

    @property
    def has_failed_calls(self) -> bool:
        return any(FAILED_CALL in source.dropped for source in self.sources)


class Corpus:
    """Reads a stage's prepared data. It keeps no connection, so workers can be given it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        [(self.format,)] = self._query("PRAGMA user_version")
        if self.format > FORMAT:
            raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
        self.summary = CorpusSummary.model_validate_json(self._query("SELECT * FROM summary")[0][0])

    def sample(self, pool: str, rank: int) -> Sample:
        """The sample at this place in a pool's shuffled order."""
        [(text,)] = self._query(
            "SELECT samples.sample FROM ranks JOIN samples ON samples.rowid = ranks.sample "
            "WHERE ranks.pool = ? AND rank = ?",
            (pool, rank),
        )
        return Sample.from_json(text)

    def places(self, marks: Sequence[str]) -> list[str]:
        """The records that hold any of these pixel or text keys."""
        query = f"SELECT place FROM marks WHERE mark IN ({','.join('?' * len(marks))})"
        return [place for (place,) in self._query(query, marks)]

    def sketches(self) -> Iterator[bytes]:
        """The sketch of each picture, in the order in which `picture` numbers them."""
        query = f"SELECT sketch FROM sketches WHERE rowid > ? ORDER BY rowid LIMIT {_CHUNK}"
        if self.format == 1:
            return
        start = 0
        while rows := self._query(query, [start]):
            yield from (sketch for (sketch,) in rows)
            start += len(rows)

    def picture(self, number: int) -> Image:
        """The image behind one of the sketches."""
        query = "SELECT image, file FROM sketches WHERE rowid = ?"
        [(image, file)] = self._query(query, [number + 1])
        return FileImage(image, Path(file)) if file else Image(image)

    def _query(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            address = f"{self.path.absolute().as_uri()}?immutable=1"
            with closing(sqlite3.connect(address, uri=True)) as database:
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"Cannot read {self.path}: {error}. Delete it, and rerun.") from error


def source_pool(pool: str, source: int) -> str:
    """Names the part of a pool that comes from one of the stage's sources."""
    return f"{pool}/{source}"


def build_corpus(
    recipe: Recipe, stage: Stage, path: Path, splitter: Splitter | None, prompts: PerceptionPrompts
) -> Corpus:
    """Read a stage's sources into a new file, which gets its name only when it is whole."""
    unfinished = path.with_suffix(".unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        with closing(sqlite3.connect(unfinished)) as database:
            database.executescript(_TABLES)
            builder = _Builder(recipe, stage, database, splitter, prompts)
            sources = [builder.add(number) for number in range(len(stage.data))]
            summary = CorpusSummary(
                sources=sources, pools=builder.pools, fingerprint=builder.fingerprint
            )
            _require_samples(stage, summary)
            database.execute("INSERT INTO summary VALUES (?)", (summary.model_dump_json(),))
            database.executescript(_SHUFFLE)
        unfinished.replace(path)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"Cannot prepare {path}: {error}. Check the space and rights.") from error
    return Corpus(path)


@contextmanager
def searchable(entries: Iterable[Entry | Dropped]) -> Iterator[Corpus]:
    """A passing corpus without samples, in which the overlap check can find every entry."""
    counts = SourceCounts(name="")
    with writing(cache_folder()):
        cache_folder().mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(dir=cache_folder())  # The system's is often in memory.
    with scratch as folder:
        path = Path(folder, "marks.sqlite")
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(_TABLES)
            for entry in entries:
                if isinstance(entry, Dropped):
                    counts.drop(entry)
                else:
                    _index(database, entry, dict(_telling_pictures(entry, counts)), entry.where)
            summary = CorpusSummary(sources=[counts], pools={}, fingerprint="")
            database.execute("INSERT INTO summary VALUES (?)", (summary.model_dump_json(),))
        yield Corpus(path)


def _telling_pictures(entry: Entry, counts: SourceCounts) -> Iterator[tuple[Image, ImageKeys]]:
    """An entry's pictures with their keys, but for blank ones, which stand in for none."""
    for image in entry.images:
        try:
            picture = image.open()
        except UserError as error:
            counts.drop(Dropped("unreadable picture", f"{entry.where}: {error}"))
        else:
            if not picture.getcolors(1):
                yield image, image_keys(picture)


class _Builder:
    """Fills the tables of a new corpus, source by source."""

    def __init__(
        self,
        recipe: Recipe,
        stage: Stage,
        database: sqlite3.Connection,
        splitter: Splitter | None,
        prompts: PerceptionPrompts,
    ) -> None:
        self._recipe = recipe
        self._stage = stage
        self._database = database
        self._splitter = splitter
        self._prompts = prompts
        self.pools: Counter[str] = Counter()
        self.fingerprint = ""

    def add(self, number: int) -> SourceCounts:
        source = self._stage.data[number]
        sampling = source.model_dump(include={"weight", "in_order", "augment", "textbook"})
        counts = SourceCounts(name=source.name, drawing_version=DRAWING_VERSION, **sampling)
        if sampling:
            self.fingerprint = fingerprint([self.fingerprint, sampling])
        if source.textbook:
            counts.read = counts.kept = counts.pools["ei"] = source.textbook.count
            counts.generated["train"] = source.textbook.count
            self.pools["ei"] += source.textbook.count
            self.fingerprint = fingerprint([self.fingerprint, DRAWING_VERSION])
        read = read_source(source, self._stage.mix, self._recipe.validation_share, self._prompts)
        records = iter(tqdm(read, source.name, unit=" records"))
        while chunk := list(islice(records, _CHUNK)):
            counts.read += len(chunk)
            screened = list(self._screened(chunk, counts))
            entries: Sequence[Entry | Dropped] = [entry for entry, _ in screened]
            if source.solutions and self._splitter and screened:
                entries = self._splitter.split([entry for entry, _ in screened])
            for entry, (_, keys) in zip(entries, screened, strict=True):
                if isinstance(entry, Dropped):
                    counts.drop(entry)
                else:
                    self._store(entry, keys, number, counts)
                    by_image = dict(zip(entry.images, keys, strict=True))
                    _index(self._database, entry, by_image, f"{counts.name}: {entry.where}")
        return counts

    def _screened(
        self, chunk: Sequence[Entry | Dropped], counts: SourceCounts
    ) -> Iterator[tuple[Entry, list[ImageKeys]]]:
        """The entries that are fit to train on and new. The others are counted."""
        for dropped in (entry for entry in chunk if isinstance(entry, Dropped)):
            counts.drop(dropped)
        entries = [entry for entry in chunk if isinstance(entry, Entry)]
        # Pillow decodes without the interpreter's lock.
        with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as threads:
            verdicts = list(threads.map(partial(screen, limits=self._recipe.limits), entries))
        for entry, keys in zip(entries, verdicts, strict=True):
            if isinstance(keys, Dropped):
                counts.drop(keys)
            elif self._is_new(digest([[own.pixels for own in keys], entry.problem])):
                yield entry, keys
            else:
                counts.drop(Dropped("duplicate image", entry.where))

    def _is_new(self, key: str) -> bool:
        inserted = self._database.execute("INSERT OR IGNORE INTO entries VALUES (?)", [key])
        return inserted.rowcount > 0

    def _store(
        self, entry: Entry, keys: Sequence[ImageKeys], number: int, counts: SourceCounts
    ) -> None:
        source = self._stage.data[number]
        counts.kept += 1
        if split := entry.generated_split:
            counts.generated[split] = counts.generated.get(split, 0) + 1
        if entry.origin and entry.origin not in counts.origins:
            counts.origins.append(entry.origin)
        # The content decides, so that no stage trains on another's validation diagrams.
        chance = int((entry.group or keys[0].pixels)[:8], 16) / 16**8
        held_out = source.validated and chance < self._recipe.validation_share
        for sample in entry.samples:
            pool = VALIDATION if held_out else sample.kind
            prompt = [message.to_json() for message in sample.messages]
            sort_key = fingerprint([prompt, sample.target])
            own_sort_key = "" if source.in_order else sort_key
            text = replace(sample, source=number).to_json()
            row = pool, sort_key, text, source_pool(pool, number), own_sort_key
            self._database.execute("INSERT INTO samples VALUES (?, ?, ?, ?, ?)", row)
            counts.pools[pool] = counts.pools.get(pool, 0) + 1
            self.pools[pool] += 1
            self.fingerprint = fingerprint([self.fingerprint, pool, sort_key])


def _index(
    database: sqlite3.Connection, entry: Entry, keys: Mapping[Image, ImageKeys], place: str
) -> None:
    """Store what the overlap check recognises an entry's pictures and texts by."""
    for image, own_keys in keys.items():
        file = str(image.file) if isinstance(image, FileImage) else None
        row = image.digest, file, place, own_keys.sketch
        database.execute("INSERT OR IGNORE INTO sketches VALUES (?, ?, ?, ?)", row)
    marks = [own_keys.pixels for own_keys in keys.values()]
    marks += filter(None, map(text_key, entry.texts))
    database.executemany(
        "INSERT OR IGNORE INTO marks VALUES (?, ?)", [(mark, place) for mark in marks]
    )


def _require_samples(stage: Stage, summary: CorpusSummary) -> None:
    for source in summary.sources:
        if not source.kept:
            why = "".join(
                f"\n  {source.dropped[reason]:,} for {reason}, such as {example}"
                for reason, example in source.examples.items()
            )
            cause = f"Left out:{why}" if why else "It holds no JSON, JSON Lines or Parquet record."
            raise UserError(f"{source.name} gives no sample. {cause}")
        if source.weight and source.pools.keys() == {VALIDATION}:
            raise UserError(
                f"{source.name} has a weight, but all its samples are held out for validation. "
                "Lower validation_share, or give it validate: false."
            )
    for kind in stage.mix:
        if not summary.pools.get(kind):
            raise UserError(
                f"The data of {stage.name} gives no {kind} sample to train on. Add data, or take "
                f"{kind} out of its mix."
            )
