"""Get each stage's data ready, and say what is in it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lm_eval_tasks import catalog
from lm_eval_tasks.sources.archives import is_unpacked
from mathflow_models.errors import UserError
from mathflow_models.perception_styles import FACTS, PerceptionPrompts
from mathflow_models.support.hashing import fingerprint
from mathflow_models.text import printable
from training.data.corpus import FORMAT, Corpus, build_corpus
from training.data.files import image_roots, place_of
from training.data.overlap import named_benchmarks, overlap_with
from training.data.splitting import Splitter
from training.recipe import Recipe, Stage


def corpus_path(
    recipe: Recipe, stage: Stage, folder: Path, prompts: PerceptionPrompts = FACTS
) -> Path:
    """The file of a stage's data. Its name is a hash of all that decides its content."""
    stored = [source for source in stage.data if not source.textbook]
    places = list(map(place_of, stored))
    files = [place for place in places if place.is_file()]
    roots = []
    for source, place in zip(stored, places, strict=True):
        roots += image_roots(source.images, place)
    settings = [
        stage.model_dump(include={"data"}),
        sorted(stage.mix),
        recipe.model_dump(include={"limits", "validation_share", "splitter"}),
        [(file.stat().st_size, file.stat().st_mtime_ns) for file in files],
        prompts.fingerprint,
        # Samples point into unpacked copies, which are removed when their archive changes.
        *(path.name for path in (*places, *roots) if is_unpacked(path)),
    ]
    return folder / f"data-{fingerprint(settings)}.sqlite"


def prepare(
    recipe: Recipe, stage: Stage, folder: Path, started: bool, prompts: PerceptionPrompts = FACTS
) -> Corpus:
    """A stage's data, which is read from its sources unless an earlier run's can be used."""
    path = corpus_path(recipe, stage, folder, prompts)
    # Failed calls are tried again, but not once training has begun on the data without them.
    if path.is_file():
        found = Corpus(path)
        is_dated = any(source.is_drawn_otherwise_now for source in found.summary.sources)
        if started or not (found.format < FORMAT or is_dated or found.summary.has_failed_calls):
            return found
    splitter = Splitter(recipe.splitter) if recipe.splitter else None
    try:
        return build_corpus(recipe, stage, path, splitter, prompts)
    finally:
        if splitter:
            splitter.role.engine.close()


def describe_sources(corpus: Corpus) -> Iterator[str]:
    """Lines that say how many records each source gave, and why others were left out."""
    for source in corpus.summary.sources:
        yield f"{source.name}: {source.read:,} records read, {source.kept:,} kept"
        if source.is_drawn_otherwise_now:
            yield "  It began with an earlier generator. Any further diagrams are drawn by today's."
        for reason, count in source.dropped.items():
            yield f"  {count:,} left out for {reason}, such as {source.examples[reason]}"


def data_origins(corpora: Sequence[Corpus]) -> list[str]:
    """What the model's card must say of where its data comes from."""
    sources = (source for corpus in corpora for source in corpus.summary.sources)
    return list(dict.fromkeys(origin for source in sources for origin in source.origins))


def check_overlap(recipe: Recipe, corpora: Sequence[Corpus]) -> list[str]:
    """Look for the benchmarks' problems in the training data, and print what was checked.

    Returns the findings, without paths, for the model's card.
    """
    findings = []
    sources = [source for corpus in corpora for source in corpus.summary.sources]
    if count := sum(source.generated.get("test", 0) for source in sources):
        findings.append(f"{count:,} training problems are from the generator's test split")
        print(f"Warning: {findings[-1]}. Generate them with --split train.")
    for origin in data_origins(corpora):
        print(f"Warning: {origin}")
    named = recipe.check_against
    options = {name: release.option for name, release in catalog.releases().items()}
    if left := [option or name for name, option in options.items() if option not in named]:
        print(f"Overlap was not checked with {', '.join(left)}. Name them under check_against.")
    if named and any(corpus.format < FORMAT for corpus in corpora):
        print("An earlier release prepared this data, so only exact copies of images are found.")
    for name, own_options in named_benchmarks(named).items():
        findings += _check_against(name, own_options, corpora)
    return findings


def _check_against(
    name: str, options: Mapping[str, str], corpora: Sequence[Corpus]
) -> Iterator[str]:
    option = catalog.release(name).option
    source = options[option]
    try:
        overlap = overlap_with(name, options, corpora)
    except UserError as error:
        print(printable(f"Warning: overlap with {option}={source} could not be checked: {error}"))
        yield f"{option} could not be checked"
        return
    if overlap.shared:
        finding = (
            f"{len(overlap.shared):,} of {overlap.checked:,} problems in {option} share an image "
            "or their text with the training data"
        )
        print(f"Warning: {finding}, so scores on {source} will be too high.")
        for problem, place in list(overlap.shared.items())[:5]:
            print(printable(f"  {problem} is in {place}"))
        yield finding
    else:
        print(f"No overlap found with the {overlap.checked:,} problems of {option}={source}.")
    if overlap.unreadable:
        finding = (
            f"{option} was checked in part, as {overlap.unreadable:,} of its records had faults"
        )
        print(f"Warning: {finding}.")
        yield finding
