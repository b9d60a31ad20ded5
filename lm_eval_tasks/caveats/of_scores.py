"""What must stand beside a score, so that it cannot pass for something else.

Reports, comparisons, cards and leaderboards all take their caveats from here.
"""

from collections.abc import Iterable, Iterator, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import declared
from lm_eval_tasks.core.provenance import Provenance
from mathflow_models.adapter.effective_decoding import (
    CUT_OFF_DESCRIPTIONS,
    KEPT,
    SAMPLED,
    SAMPLED_DESCRIPTIONS,
    SEVERAL_MODELS,
    UNCONFIRMED,
)
from mathflow_models.errors import counted

COPY, OWN_PROMPTS = "run on a copy of the data", "own prompts"
PUBLISHED = "published under another protocol"
PLOT_TOOL = "with the plot tool"
# By how a caveat begins.
_MEANINGS = {
    "sample data": "these problems are generated, so the scores are not the benchmark's.",
    "skipped": "skip_faulty left out faulty records, so the scores are not on the whole data.",
    "odd records": "these records of the official release cannot be asked, so the scores are on "
    "the others. The provenance names them.",
    "not the benchmark": "the data does not have the published number of problems.",
    "corrected": "the user mended golds or verdicts, or dropped problems, so the scores are not "
    "the benchmark's.",
    COPY: "the run did not name the Hub release, so its problems may be others.",
    "partial run": "only some of the data's problems were evaluated.",
    OWN_PROMPTS: "a file replaced the built-in wording, or a system instruction was added.",
    "derived": "a user's YAML file defined the task, so the scores are not the official task's.",
    PUBLISHED: "these figures are quoted. Their prompts, graders and decoding are not ours.",
    "imported": "another tool collected these responses, and our rules scored them.",
    "incomplete groups": "some problems lack others that they are scored with, so only accuracy "
    "counts them.",
    "repeated": "each question was drawn several times, and scores are means over the draws.",
    PLOT_TOOL: "the solver could make plots, which the benchmark's protocol does not offer.",
    SAMPLED: "the solver did not decode greedily, so another run will score differently.",
    SAMPLED_DESCRIPTIONS: "the perception model did not decode greedily.",
    KEPT: "only the cut-off samples were drawn again, which favours short reasoning.",
    SEVERAL_MODELS: "one role's replies come from several models, as when an alias moves.",
    UNCONFIRMED: "stored replies were used, though their server could not show that it still "
    "has the same weights.",
    CUT_OFF_DESCRIPTIONS: "some ended at the token limit.",
}
_ADVICE = {CUT_OFF_DESCRIPTIONS: " Raise perception_max_tokens."}


def of_task(provenance: Provenance, *, instructed: bool = False) -> list[str]:
    """`instructed` says that the run had a system instruction."""
    data, plots = provenance.data, provenance.visualizations
    hub_id = catalog.release(provenance.benchmark).hub_id
    is_copy = provenance.prompt_hash and hub_id and not is_release(provenance)
    said = [
        _why_other_data(provenance) or (is_copy and COPY),
        corrected([provenance]),
        odd(len(data.odd), data.problems),
        data.evaluated < data.problems and "partial run",
        (instructed or provenance.options.get(f"{provenance.benchmark}_prompts")) and OWN_PROMPTS,
        *provenance.said,
        (draws := provenance.options.get("repeats", 1)) != 1 and f"repeated {draws} times",
        provenance.options.get("plot_tool") and PLOT_TOOL,
        plots and plots.items_with_one < data.evaluated and "some without a plot",
    ]
    return list(dict.fromkeys(caveat for caveat in said if caveat and isinstance(caveat, str)))


def of_metrics(provenance: Provenance, names: Iterable[str]) -> Iterator[str]:
    for metric in map(declared(provenance.benchmark).metric, names):
        yield from metric.caveats(provenance.options) if metric.caveats else ()


def is_release(provenance: Provenance) -> bool:
    """Whether a run read the benchmark's official release. Early runs say so only by its name."""
    if provenance.data.official is None:
        return provenance.data.source == catalog.release(provenance.benchmark).hub_id
    return provenance.data.official


def why_unofficial(provenance: Provenance) -> str | None:
    """The caveat that says that a score is not the benchmark's, if that is evident."""
    return _why_other_data(provenance) or corrected([provenance])


def _why_other_data(provenance: Provenance) -> str | None:
    data, release = provenance.data, catalog.release(provenance.benchmark)
    if data.sample:
        return "sample data"
    if data.skipped:
        return skipped(len(data.skipped), data.problems)
    size = release.size(provenance.variant)
    found = data.problems + data.left_out + len(data.odd) + len(provenance.dropped)
    if size is None or (release.partial and is_release(provenance)):
        return None
    # An odd record may be one too many, or the partner of one that the release lacks.
    if abs(size - found) <= len(data.odd):
        return None
    return f"not the benchmark: {counted(found, 'problem')}, where it has {size:,}"


def corrected(provenances: Iterable[Provenance]) -> str | None:
    """The caveat that counts the corrections of these tasks together."""
    found = [provenance.corrections for provenance in provenances if provenance.corrections]
    golds, verdicts = sum(own.golds for own in found), sum(own.verdicts for own in found)
    dropped = sum(len(own.dropped) for own in found)
    counts = {
        counted(golds, "gold"): golds,
        counted(verdicts, "verdict"): verdicts,
        f"{dropped:,} dropped": dropped,
    }
    said = [words for words, count in counts.items() if count]
    return f"corrected: {', '.join(said)}" if said else None


def joined(said: Iterable[str], provenances: Sequence[Provenance]) -> list[str]:
    """The caveats of several tasks, each once, and with their corrections added up."""
    separate = {corrected([provenance]) for provenance in provenances}
    kept = [caveat for caveat in dict.fromkeys(said) if caveat not in separate]
    return [*kept, total] if (total := corrected(provenances)) else kept


def skipped(count: int, kept: int) -> str | None:
    return f"skipped {count:,} of {count + kept:,} records" if count else None


def odd(count: int, kept: int) -> str | None:
    return f"odd records: {count:,} of {count + kept:,} left out" if count else None


def incomplete(count: int, total: int) -> str | None:
    return f"incomplete groups: {count:,} of {total:,}" if count else None


def meanings_of(caveats: Iterable[str]) -> dict[str, str]:
    """For each kind among these caveats, by how it begins."""
    said, meanings = list(caveats), dict(_MEANINGS)
    for benchmark in catalog.benchmarks().values():
        meanings |= benchmark.caveat_meanings
    return {start: v for start, v in meanings.items() if any(c.startswith(start) for c in said)}


def explained(caveats: Iterable[str]) -> list[str]:
    """A sentence for each kind among these caveats, with any advice."""
    kinds = meanings_of(caveats).items()
    return [f"{start.capitalize()}: {text}{_ADVICE.get(start, '')}" for start, text in kinds]
