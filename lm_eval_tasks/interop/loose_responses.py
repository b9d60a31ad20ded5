"""Read a table of responses and golds that belong to no task, for `mathflow grade`."""

from itertools import count
from typing import get_args

from lm_eval_tasks.core.choices import gold_in, option_columns, options_in
from lm_eval_tasks.core.records import Attempt, Item, Record, StoredVerdict
from lm_eval_tasks.dataset import try_each
from lm_eval_tasks.grading import Labels, Verdict
from lm_eval_tasks.grading.keyed_options import LIST_COLUMNS, AmbiguousGold, KeyedOptions
from lm_eval_tasks.scoring import Scorer
from lm_eval_tasks.sources.discovery import read_table
from lm_eval_tasks.sources.rows import Row, RowError, field_name, whole_latex
from mathflow_models.chat import Reply
from mathflow_models.errors import UserError

_REQUIRED = ("response", "gold")
_OPTIONAL = ("id", "question", *LIST_COLUMNS, "labels", "truncated")
_FAULTS_SHOWN = 20


class KeyedItem(Item):
    """An item whose options the model may have seen under keys other than letters."""

    options: KeyedOptions
    gold_as_written: str


class KeyedScorer(Scorer):
    """A scorer that also reads a response that answers with an option's key, such as 丙."""

    def mark(self, item: Item, attempt: Attempt) -> StoredVerdict:
        stored = super().mark(item, attempt)
        if not isinstance(item, KeyedItem) or stored.status == "unscored":
            return stored
        verdict = Verdict(stored.status, stored.extracted, stored.rule)
        verdict = item.options.graded_by_key(verdict, item.gold_as_written, item.labels)
        return stored.model_copy(update={"status": verdict.status, "rule": verdict.rule})


def read_responses(source: str) -> list[Record]:
    """A record for each row. Raises UserError, which lists them, if any rows are faulty."""
    rows, _ = read_table(source, "FILE", _REQUIRED, _OPTIONAL)
    if not rows:
        raise UserError(f"Cannot grade {source}: it has no rows.")
    if missing := [name for name in _REQUIRED if not any(name in row for row in rows)]:
        has = ", ".join(map(str, rows[0].fields))[:300]
        raise UserError(f"{source} has no column {' or '.join(missing)}. Its columns are {has}.")
    numbers = count(1)
    records, faults = try_each(lambda row: _record(row, next(numbers)), rows)
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN])
        if len(faults) > _FAULTS_SHOWN:
            listed += f"\n  ... and {len(faults) - _FAULTS_SHOWN} more"
        raise UserError(f"Cannot grade {source}:{listed}")
    return records


def _record(row: Row, number: int) -> Record:
    if row.fault:
        raise RowError(row.fault)
    if "response" not in row or "gold" not in row:
        raise RowError(f"it needs response and gold; it has {', '.join(map(str, row.fields))}")
    reply = Reply(
        text=row.literal("response"), finish_reason="length" if row.flag("truncated") else None
    )
    name = row.label("id") or row.key or str(number)
    return Record(id=name, item=_item(row), attempts=[Attempt(reply=reply)])


def _item(row: Row) -> KeyedItem:
    """A row's problem. The model has answered, so every option keeps the letter that it had."""
    columns = option_columns([row], [field_name(name) for name in row.fields])
    whole_latex(row, "gold", *columns)
    gold = gold_in(row, "gold")
    options = options_in(row, columns)
    given = row.text("labels") or "letters"
    if given not in get_args(Labels):
        raise RowError(f"labels should be letters or numbers, not {given!r}")
    labels: Labels = "numbers" if given == "numbers" else "letters"
    try:
        indices = options.resolve(gold, labels) if options.texts else None
    except AmbiguousGold as error:
        raise RowError(
            f"{error}. Give the right option's letter, or a column labels that reads numbers if "
            "the answers are keys"
        ) from error
    present = [index for index, text in enumerate(options.texts) if text is not None]
    last_option = max([*present, *(indices or ())], default=-1)
    return KeyedItem(
        question=row.text("question"),
        gold=options.gold_for(gold, indices, labels),
        choices=options.choices[: last_option + 1],
        labels=labels,
        options=options,
        gold_as_written=gold,
    )
