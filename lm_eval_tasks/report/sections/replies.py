"""What became of the replies: verdicts, kinds of error, time and tokens."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from lm_eval_tasks.core.records import Record
from lm_eval_tasks.report.document import Cell, Column, Row, Section, Table
from lm_eval_tasks.report.names import scope_name
from lm_eval_tasks.report.sections.costs import cost_table
from lm_eval_tasks.report.sections.errors import error_charts, error_tables
from lm_eval_tasks.report.sections.latency import latency_charts, latency_table
from lm_eval_tasks.report.sections.tool_use import tool_tables
from lm_eval_tasks.report.tables import scored_row
from lm_eval_tasks.runs.scored import Scope, ScoredRun
from mathflow_models.chat import Reply

_ROLES = ("EI", "RP", "Screenshot descriptions", "Follow-up answers", "Inference", "Judge")


def reply_section(runs: Sequence[ScoredRun]) -> Section:
    """The tables that count replies and calls."""
    scopes = [(run, scope) for run in runs for scope in run.scopes.values()]
    with_tool = [(r, s) for r, s in scopes if s.tasks[0].provenance.options.get("plot_tool")]
    tables = [
        Table(
            "verdicts",
            "Verdicts",
            ["Task"],
            [_verdicts(run, scope) for run, scope in scopes],
            "Hinted replies count too. A truncated reply also has a verdict, and so has an "
            "unscored one for which the judge failed only to give a label.",
        ),
        *error_tables(runs),
        *tool_tables("plot", with_tool),
        cost_table(runs),
        latency_table(runs),
        Table(
            "tokens",
            "Tokens by role",
            ["Role"],
            [row for run in runs for row in _tokens(run)],
            "Every logged call counts, including those that the cache answered. A description "
            "counts once for each task that used it.",
        ),
    ]
    charts = [*error_charts(runs), *latency_charts(runs)]
    return Section("replies", "Replies", tables, charts=charts)


def _verdicts(run: ScoredRun, scope: Scope) -> Row:
    attempts = [attempt for problem in scope.problems for attempt in problem.record.attempts]
    statuses = Counter(attempt.status for attempt in attempts)
    judged = sum(bool(attempt.verdict and attempt.verdict.rule == "judge") for attempt in attempts)
    counts = {
        "Replies": len(attempts),
        "Correct": statuses["correct"],
        "Wrong": statuses["wrong"],
        "No answer": statuses["no_answer"],
        "Undecided": statuses["undecided"],
        "Unscored": sum(attempt.unscored for attempt in attempts),
        "Truncated": sum(attempt.reply.truncated for attempt in attempts),
        "Undescribed": sum(attempt.undescribed for attempt in attempts),
        "Decided by the judge": judged if scope.tasks[0].provenance.judge else None,
    }
    cells: dict[Column, Cell] = {("", name): count for name, count in counts.items()}
    return scored_row(run.name, [scope_name(scope)], cells, [scope])


def _tokens(run: ScoredRun) -> Iterator[Row]:
    by_role: dict[str, list[Reply]] = defaultdict(list)
    for task in run.tasks.values():
        for problem in task.problems:
            for role, reply in _calls(problem.record):
                if reply.error is None:
                    by_role[role].append(reply)
    for role in filter(by_role.get, _ROLES):
        usages = [reply.usage for reply in by_role[role]]
        cells: dict[Column, Cell] = {
            ("Calls", "Number"): len(usages),
            ("Calls", "Truncated"): sum(reply.truncated for reply in by_role[role]),
            ("Calls", "Without a count"): sum(u.completion_tokens is None for u in usages) or None,
        }
        for kind in ("prompt", "completion", "reasoning"):
            counts = [getattr(usage, f"{kind}_tokens") for usage in usages]
            known = [count for count in counts if count is not None]
            cells["Tokens", kind.title()] = sum(known) if known else None
        yield scored_row(run.name, [role], cells, run.outer_scopes)


def _calls(record: Record) -> Iterator[tuple[str, Reply]]:
    """The role and the reply of every call that a problem needed."""
    if seen := record.perception:
        yield from (("EI", call.reply) for call in seen.ei_calls)
        yield from (("RP", call.reply) for call in seen.rp_calls)
    for attempt in record.attempts:
        yield from (("Inference", reply) for reply in attempt.solver_replies)
        is_followup = attempt.tool and attempt.tool.tool == "followups"
        role = "Follow-up answers" if is_followup else "Screenshot descriptions"
        yield from ((role, reply) for reply in attempt.perception_replies)
        for judgement in attempt.judgements.values():
            yield from (("Judge", reply) for reply in judgement.replies)
