"""Read a source, write it as Parquet, and check that it loads back unchanged."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, zip_longest
from pathlib import Path
from typing import Any

from hub_upload.cards import TAG, write_card
from hub_upload.dataset.parquet import shard_pattern, write_split
from hub_upload.dataset.terms import find_terms
from lm_eval_tasks import catalog
from lm_eval_tasks.core.hub_layout import Layout, Table
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.sources.discovery import NoRecords
from lm_eval_tasks.sources.locations import is_hub_id, split_revision
from mathflow_models.errors import UserError


@dataclass(frozen=True)
class SourceData:
    name: str
    """A Hub id has the commit that was read, as in `ID@COMMIT`."""
    benchmark: str
    tables: Mapping[str, Table]
    """By split."""


def read_source(
    name: str, benchmark: str | None, splits: Sequence[str], images: str | None
) -> SourceData:
    """Without `benchmark`, the first layout whose fields the source has."""
    layouts = _layouts()
    if benchmark and catalog.benchmark(benchmark).name not in layouts:
        raise UserError(f"{benchmark} has no layout for the Hub. These have: {', '.join(layouts)}.")
    by_name = [kind for kind in layouts if catalog.claims(kind, name)]
    by_split = [kind for kind in layouts if splits and _chosen(layouts[kind], splits)]
    misses: list[NoRecords] = []
    for kind in [benchmark] if benchmark else by_name or by_split or list(layouts):
        if not (wanted := _chosen(layout := layouts[kind], splits)):
            raise UserError(f"--split: {kind} has the splits {', '.join(layout.splits)}.")
        address, tables = catalog.release(kind).address(name), {}
        for split in wanted:
            try:
                tables[split] = layout.read(address, split, images)
            except NoRecords as error:
                misses.append(error)
            except UserError as error:
                # The Hub's client does not tell a missing split from any other failure.
                if error.__cause__ and is_hub_id(name) and not splits and not layout.fetches:
                    advice = "If it has only some splits, name them with --benchmark and --split."
                    raise UserError(f"{error} {advice}") from error
                raise
        if not tables:
            continue
        if splits and len(tables) < len(wanted):
            raise misses[-1]
        for one, other in combinations(() if splits else tables, 2):
            if tables[one].rows == tables[other].rows:
                raise UserError(f"{name} could be {one} or {other}. Say which with --split.")
        catalog.release(kind).naming(name, images)  # Refuses images that it would not use.
        return SourceData(address, kind, tables)
    raise misses[0]


def export(
    source: SourceData, folder: Path, *, repo: str | None, licence: str | None, credit: str | None
) -> list[str]:
    """Returns the pattern of each split's shards."""
    layout, release = _layouts()[source.benchmark], catalog.release(source.benchmark)
    tables = source.tables
    generated = sum(table.generated for table in tables.values())
    only_generated = generated == sum(len(table.problems) for table in tables.values())
    terms = find_terms(
        source.name, release, generated=only_generated, licence=licence, credit=credit
    )
    rows = [row for table in tables.values() for row in table.rows]
    columns = {
        name: kind
        for name, kind in layout.columns.items()
        if name not in layout.optional or any(row.get(name) for row in rows)
    }
    configs: dict[str, list[dict[str, str]]] = {}
    counts = []
    for split, table in tables.items():
        stored = _stored_name(split, table)
        write_split(folder, stored, table.rows, columns)
        files = {"split": stored, "path": shard_pattern(stored)}
        configs.setdefault(layout.splits[split], []).append(files)
        counts.append((layout.splits[split], stored, len(table.rows)))
    for name, path in terms.files.items():
        shutil.copyfile(path, folder / name)
    write_card(
        folder,
        "dataset.md",
        {
            "pretty_name": f"Generated problems in the layout of {release.title}"
            if generated
            else release.title,
            **terms.header,
            "task_categories": ["visual-question-answering"],
            "tags": ["math", TAG, *(["synthetic"] if generated else [])],
            "source_datasets": [split_revision(source.name)[0]] if is_hub_id(source.name) else None,
            "configs": [{"config_name": name, "data_files": f} for name, f in configs.items()],
        },
        benchmark=release,
        generated=generated,
        terms=terms,
        counts=counts,
        columns=list(columns),
        repo=repo or "FOLDER_OR_HUB_ID",
        task=layout.tasks.get(next(iter(tables))) or next(iter(catalog.tasks(source.benchmark))),
        of_facts=[
            (name, catalog.release(task.benchmark.name).option)
            for name, task in catalog.tasks().items()
            if task.benchmark.marks_facts and task.benchmark.name != source.benchmark
        ],
    )
    for split, table in tables.items():
        _check_unchanged(table, layout.read(str(folder), split, None))
    return [shard_pattern(split) for _, split, _ in counts]


def _layouts() -> dict[str, Layout]:
    layouts = {name: kind.part(Part.HUB_LAYOUT) for name, kind in catalog.benchmarks().items()}
    return {name: layout for name, layout in layouts.items() if layout}


def _chosen(layout: Layout, splits: Sequence[str]) -> list[str]:
    """Empty if one of `splits` is not this benchmark's."""
    known = {name.lower(): name for name in layout.splits}
    wanted = dict.fromkeys(split.lower() for split in splits or known)
    return [known[name] for name in wanted] if wanted.keys() <= known.keys() else []


def _stored_name(split: str, table: Table) -> str:
    """Problems that were generated for training must not be offered as a test set."""
    provenances = [row.get("generated") for row in table.rows]
    for_training = all(isinstance(o, dict) and o["split"] == "train" for o in provenances)
    return "train" if for_training else split


def _check_unchanged(before: Table, after: Table) -> None:
    def filled(entry: Mapping[str, Any] | None) -> dict[str, Any]:
        return {name: value for name, value in (entry or {}).items() if value}

    pairs = (*zip_longest(before.problems, after.problems), *zip_longest(before.rows, after.rows))
    for old, new in ((filled(old), filled(new)) for old, new in pairs):
        if changed := sorted(name for name in old | new if old.get(name) != new.get(name)):
            problem = old.get("id") or old.get("problem_index")
            raise UserError(
                f"Problem {problem} would load back with another "
                f"{', '.join(changed)}, which could change scores. Write that field plainly in "
                "the source. Nothing was built."
            )
