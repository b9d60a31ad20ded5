"""Notice training data that a benchmark also holds."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from lm_eval_tasks import catalog
from lm_eval_tasks.harness.loading import load_tasks
from lm_eval_tasks.sources.rows import RowError
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from training.data.corpus import Corpus
from training.data.likeness import closest, is_copy, sketch
from training.data.screening import pixel_key, text_key

CANDIDATES = 8


@dataclass(frozen=True)
class Overlap:
    """How many of a benchmark's problems were checked, and which the training data holds."""

    checked: int
    unreadable: int
    shared: dict[str, str]
    """For each of the benchmark's problems that the data holds, one such training record."""


@dataclass
class _Problem:
    images: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)


def overlap_with(name: str, options: Mapping[str, str], corpora: Sequence[Corpus]) -> Overlap:
    """Look for a benchmark's problems in the data. The task `options` say where it is."""
    problems, faults = _read(name, options)
    copies = find_copies({image for p in problems.values() for image in p.images}, corpora)
    shared = {}
    for title, problem in problems.items():
        places = [copies[image] for image in sorted(problem.images) if image in copies]
        places += (place for corpus in corpora for place in corpus.places(sorted(problem.texts)))
        if places:
            shared[title] = places[0]
    return Overlap(len(problems), len(faults), shared)


def find_copies(digests: Collection[str], corpora: Sequence[Corpus]) -> dict[str, str]:
    """For each stored image of which the data holds a copy, one such training record."""
    copies = {}
    sketches = {}
    for digest in digests:
        picture = Image(digest).open()
        key = pixel_key(picture)
        if same := [place for corpus in corpora for place in corpus.places([key])]:
            copies[digest] = same[0]
        else:
            sketches[digest] = sketch(picture)
    for corpus in corpora:
        alike = closest(list(sketches.values()), corpus.sketches(), CANDIDATES)
        for digest, numbers in zip(sketches, alike, strict=True):
            if numbers and digest not in copies:
                picture = Image(digest).open()
                for image, place in map(corpus.picture, numbers):
                    if is_copy(picture, image.open()):
                        copies[digest] = place
                        break
    return copies


def _read(name: str, options: Mapping[str, str]) -> tuple[dict[str, _Problem], dict[str, str]]:
    """The problems, each in all its versions, and why some could not be read."""
    metrics = catalog.benchmark(name).metrics
    # These switch off each metric's own needs, such as solution steps for CoT-E.
    sparing = {key: value for metric in metrics for key, value in metric.without.items()}
    problems: dict[str, _Problem] = defaultdict(_Problem)
    faults: dict[str, str] = {}
    for benchmark, data in load_tasks(name, {**sparing, **options}, []):
        faults |= {fault: fault for fault in data.faults}
        for problem in data.problems:
            title = f"{benchmark.data_name} {problem.id}"
            try:
                item = benchmark.item_as_set(problem, data)
            except RowError as error:
                faults[title] = f"{title}: {error}"
            else:
                problems[title].images.update(item.images)
                problems[title].texts.update(filter(None, [text_key(item.question)]))
    if not problems:
        raise UserError(f"it holds no usable problem. {next(iter(faults.values()), '')}".strip())
    return problems, faults
