"""Which sections a report and a comparison have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lm_eval_tasks.report import caveats
from lm_eval_tasks.report.comparability import differences
from lm_eval_tasks.report.document import Document
from lm_eval_tasks.report.sections.audit import audit_section
from lm_eval_tasks.report.sections.baseline import pair_with_first
from lm_eval_tasks.report.sections.comparison import Comparison, comparison_section
from lm_eval_tasks.report.sections.corrections import correction_section
from lm_eval_tasks.report.sections.costs import cost_charts
from lm_eval_tasks.report.sections.matrix import matrix_section
from lm_eval_tasks.report.sections.overview import OVERVIEW, overview_table
from lm_eval_tasks.report.sections.pipelines import pipeline_section
from lm_eval_tasks.report.sections.provenance import provenance_section
from lm_eval_tasks.report.sections.published import published_section
from lm_eval_tasks.report.sections.replies import reply_section
from lm_eval_tasks.report.sections.scores import breakdown_section, score_sections
from lm_eval_tasks.report.sections.summary import summary_of
from lm_eval_tasks.report.tables import benchmarks_in
from lm_eval_tasks.runs.scored import ScoredRun
from mathflow_models.errors import UserError

_FLIPS = 20


def report_of(
    runs: Sequence[ScoredRun], *, published: bool = False, paired: bool = False, wanted: str = ""
) -> Document:
    """With `paired`, tables of scores also have each run's differences from the first.

    The overview of a single benchmark only repeats its table, so it is left out unless `wanted`.
    """
    quoted, cautions = published_section(runs) if published else (None, [])
    scores, *added = score_sections(runs)
    scores = replace(scores, charts=[*scores.charts, *cost_charts(runs)])
    sections = [
        matrix_section(runs),
        scores,
        pipeline_section(runs),
        *added,
        *filter(None, [quoted]),
        correction_section(runs),
        audit_section(runs),
        comparison_section(runs, _FLIPS),
        breakdown_section(runs),
        reply_section(runs),
        provenance_section(runs),
    ]
    for section in sections if paired else ():
        section.tables = [pair_with_first(table, runs) for table in section.tables]
    if benchmarks_in(runs)[1:] or wanted == OVERVIEW:
        overview = overview_table(runs, paired=paired)
        scores.tables = [*[overview] * bool(overview.rows), *scores.tables]
    warnings, summary = [*_warnings(runs), *cautions], summary_of(runs, sections)
    return Document("Evaluation report", _names(runs), warnings, sections, summary)


def comparison_of(runs: Sequence[ScoredRun], flips: int) -> Document:
    first, warnings = runs[0], list(_warnings(runs))
    for run in runs[1:]:
        if not Comparison(first, run).scopes:
            raise UserError(
                f"{first.name} and {run.name} have no problem of any task in common, so nothing "
                "can be paired. `mathflow report` shows such runs side by side."
            )
        if unpaired := sorted(first.tasks.keys() ^ run.tasks.keys()):
            names = f"{first.name} and {run.name}"
            warnings.append(f"Not paired: only one of {names} has {', '.join(unpaired)}.")
    sections = [comparison_section(runs, flips), correction_section(runs), provenance_section(runs)]
    return Document("Comparison of runs", _names(runs), warnings, sections)


def _names(runs: Sequence[ScoredRun]) -> str:
    return ", ".join(run.name for run in runs)


def _warnings(runs: Sequence[ScoredRun]) -> Iterator[str]:
    yield from caveats.warnings(runs)
    # Runs that share a task stand in one table, even if the first run lacks that task.
    for number, run in enumerate(runs):
        seen: set[str] = set()
        for earlier in runs[:number]:
            if (shared := earlier.tasks.keys() & run.tasks.keys()) - seen:
                yield from differences(earlier, run)
            seen |= shared
