"""The table of perception scores, and the controls that stand beside them."""

from collections.abc import Iterator, Mapping, Sequence

from lm_eval_tasks.metrics import Score, clustered_stderr
from lm_eval_tasks.perception import controls
from lm_eval_tasks.perception.benchmark import structure_scores
from lm_eval_tasks.report import Cell, Column, Quoted, Row, Section, Table, scored_row
from lm_eval_tasks.runs import intervals
from lm_eval_tasks.runs.scored import Scope, ScoredProblem, ScoredRun

_COLUMNS = {
    f"{stage}_{measure}": (stage.upper(), measure.capitalize())
    for stage in ("ei", "rp")
    for measure in ("f1", "precision", "recall")
} | {
    "number_recall": ("Numbers", "Recall"),
    "joined_f1": ("Structure F1", "Joined"),
    "collinear_f1": ("Structure F1", "Collinear"),
    "circles_f1": ("Structure F1", "Circles"),
    "wholly_right": ("Diagrams", "Wholly right"),
    "abstained": ("Diagrams", "Abstained"),
}
_CONTROLS = {"Constant": controls.constant_replies, "Shuffled letters": controls.shuffled_replies}
_ABOUT_CONTROLS = (
    "No model wrote the controls. The constant reply states the four commonest facts of the "
    "run's other problems, whatever the picture, and the shuffled one states the problem's true "
    "facts with their letters dealt at random. A model that does not lead the first may be "
    "guessing, and one that does not lead the second has not shown that it ties values to the "
    "right letters. Where the data has the figure's structure, a third reply joins all pairs of "
    "its letters. A lead is clear if its interval is above 0."
)


def contents(runs: Sequence[ScoredRun]) -> list[Table | Section]:
    """What the perception task adds to a report."""
    scopes = [(run.name, scope) for run in runs for scope in run.official_scopes("perception")]
    rows = [
        scored_row(name, [], {c: scope.mean(m) for m, c in _COLUMNS.items()}, [scope])
        for name, scope in scopes
    ]
    compared = [row for name, scope in scopes for row in _against_controls(name, scope)]
    title = "Perception against controls"
    table = Table("perception-controls", title, ["Reply"], compared, _ABOUT_CONTROLS)
    return [
        Table("perception", "Perception", [], rows, "Facts stated, against the diagram's own."),
        Section("controls", "Reading or guessing", [table]),
    ]


def _against_controls(run: str, scope: Scope) -> Iterator[Row]:
    problems = [problem for problem in scope.problems if "ei_f1" in problem.scores]
    # One problem has no others to guess from, and no error.
    if len(problems) < 2:
        return
    items = {problem.problem_key: problem.record.item for problem in problems}
    model = {problem.problem_key: problem.scores["ei_f1"] for problem in problems}
    joined, all_pairs = _joined(problems)
    yield scored_row(run, ["The model's"], _mean(model) | joined, [scope])
    for label, replies in _CONTROLS.items():
        scores = {key: controls.ei_f1(items[key], reply) for key, reply in replies(items).items()}
        gaps = [Score(key, model[key] - score) for key, score in scores.items()]
        lead = {("", "The model's lead"): intervals.paired(gaps, binary=False)}
        yield scored_row(run, [label], {**_mean(scores), **lead}, [scope])
    if all_pairs:
        yield scored_row(run, ["All pairs"], all_pairs, [scope])


def _joined(problems: Sequence[ScoredProblem]) -> tuple[dict[Column, Cell], dict[Column, Cell]]:
    """The cells for joined pairs: the model's, and those of the reply that lists all pairs."""
    model, control, gaps = [], [], []
    for problem in problems:
        if (own := problem.scores.get("joined_f1")) is not None:
            item, key = problem.record.item, problem.problem_key
            # With no score, the control is right that the question leaves nothing to add.
            f1 = structure_scores(item, controls.all_pairs_reply(item)).get("joined_f1", 1.0)
            model.append(Score(key, own))
            control.append(Score(key, f1))
            gaps.append(Score(key, own - f1))
    if len(model) < 2:
        return {}, {}
    column = ("Joined pairs", "F1")
    lead = {("Joined pairs", "The model's lead"): intervals.paired(gaps, binary=False)}
    return {column: intervals.estimate(model)}, {column: intervals.estimate(control), **lead}


def _mean(scores: Mapping[str, float]) -> dict[Column, Cell]:
    return {
        ("", "EI F1"): intervals.estimate([Score(*entry) for entry in scores.items()]),
        ("", "Standard error"): Quoted(clustered_stderr([scores], by_size=True) or 0),
    }
