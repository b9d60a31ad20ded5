"""Whatever the keys, order and layout of a question's options, the gold stays with its text."""

import json
import random
import re
from string import ascii_uppercase

import pyarrow
import pyarrow.parquet
import pytest

from lm_eval_tasks.custom.benchmark import Custom, CustomOptions
from lm_eval_tasks.grading import compute_score, grade, resolve_gold, reward, states_answer
from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.running import mathflow

KEYS = {
    "letters": list("ABCDEFGHIJ"),
    "small letters": list("abcdefghij"),
    "bracketed": [f"({letter})" for letter in "ABCDEF"],
    "late letters": list("PQRS"),
    "from one": [str(number) for number in range(1, 13)],
    "from zero": [str(number) for number in range(12)],
    "circled": list("①②③④⑤"),
    "ordinals": ["first", "second", "third", "fourth", "fifth"],
    "roman": ["i", "ii", "iii", "iv", "v"],
    "stems": list("甲乙丙丁戊"),
    "Persian": ["الف", "ب", "ج", "د"],
    "option_1": [f"option_{number}" for number in range(1, 12)],
    "Choice A": [f"Choice {letter}" for letter in "ABCDE"],
    "opa": [f"op{letter}" for letter in "abcd"],
    "选项A": [f"选项{letter}" for letter in "ABCD"],
}
IN_ONE_CELL = {
    "object": lambda options: options,
    "JSON text": json.dumps,
    "Python text": repr,
    "records": lambda options: [{"label": key, "text": text} for key, text in options.items()],
    "two lists": lambda options: {"text": list(options.values()), "label": list(options)},
}
OF_LETTERS = {
    "labelled list": lambda options: [f"({key}) {text}" for key, text in options.items() if text],
    "lines": lambda options: "\n".join(f"{k}. {text}" for k, text in options.items() if text),
}
COLUMN_KEYS = ("option_1", "Choice A", "opa", "选项A", "letters")
LAYOUTS = [
    *((keys, layout) for keys in KEYS for layout in IN_ONE_CELL),
    *(("letters", layout) for layout in OF_LETTERS),
    *((keys, "columns") for keys in COLUMN_KEYS),
]


def drawn(rng, keys, layout):
    """A row's option fields, its texts in their true order, and the right option's key and text."""
    names = KEYS[keys][: rng.randint(4, len(KEYS[keys]))]
    options = dict(zip(names, map(str, rng.sample(range(100, 999), len(names))), strict=True))
    absent = rng.choice([None, *names[2:]])
    if absent and (layout in OF_LETTERS or rng.random() < 0.5):
        del options[absent]
    elif absent:
        options[absent] = rng.choice([None, "nan"])
    present = {key: text for key, text in options.items() if key != absent}
    shuffled = dict(rng.sample(list(options.items()), len(options)))
    cell = (IN_ONE_CELL | OF_LETTERS).get(layout)
    fields = {rng.choice(["choices", "options"]): cell(shuffled)} if cell else shuffled
    return fields, list(present.values()), *rng.choice(list(present.items()))


def posed(path):
    task = Custom("table", CustomOptions(custom_data=str(path)))
    data = task.load()
    assert not data.faults
    [problem] = (task.pose(problem, data) for problem in data.problems)
    shown = dict(re.findall(r"(?m)^([A-Z])\. (.*)$", problem.asks[0].prompt.problem_text))
    return problem.item, shown


@pytest.mark.parametrize(("keys", "layout"), LAYOUTS)
def test_a_table_shows_the_golds_text_under_the_golds_letter(tmp_path, keys, layout):
    rng = random.Random(f"{keys} {layout}")
    for _ in range(4):
        fields, texts, key, text = drawn(rng, keys, layout)
        row = {"question": "Which?", "answer": rng.choice([key, key, text])} | fields
        item, shown = posed(write(tmp_path / "t.json", [row]))
        [right] = (ascii_uppercase[index] for index in item.gold_indices)
        assert shown[right] == text and list(shown.values()) == texts, row
        for letter, its_text in shown.items():
            for said in (letter, its_text):
                verdict = grade(f"Answer: {said}", item.gold, item.choices)
                assert verdict.correct == (letter == right), (row, said)


def test_grade_and_the_reward_accept_only_the_right_option(tmp_path, capsys):
    rng, rows, expected = random.Random(0), [], []
    for keys, layout in LAYOUTS:
        fields, texts, key, text = drawn(rng, keys, layout)
        # The model saw letters, or else the keys; a column's name is no key that it saw.
        by_key = [] if re.match("op|Choice|选项", key) else [key]
        for said in (*texts, *by_key):
            rows.append({"response": rf"\boxed{{{said}}}", "gold": key} | fields)
            expected.append(said in (key, text))
            if not any(isinstance(fields.get(name), str) for name in ("choices", "options")):
                response, columns = rows[-1]["response"], {k: [v] for k, v in fields.items()}
                assert reward([response], [key], **columns) == [expected[-1]], rows[-1]
                assert compute_score("data", response, key, fields) == expected[-1], rows[-1]
    assert mathflow("grade", write(tmp_path / "rows.json", rows)) == 0
    verdicts = map(json.loads, capsys.readouterr().out.splitlines())
    for row, verdict, right in zip(rows, verdicts, expected, strict=True):
        assert verdict["correct"] == right, (row, verdict)


def test_keys_that_do_not_count_keep_their_order(tmp_path):
    row = {"question": "Which?", "answer": "low", "choices": {"top": "9", "low": "3", "mid": "5"}}
    item, shown = posed(write(tmp_path / "t.json", [row]))
    assert (shown, item.gold) == ({"A": "9", "B": "3", "C": "5"}, "B")


def test_a_parquet_map_has_keys_too(tmp_path):
    kind = pyarrow.map_(pyarrow.string(), pyarrow.string())
    choices = pyarrow.array([[("D", "8"), ("A", "5"), ("B", "6")]], kind)
    table = pyarrow.table({"question": ["Which?"], "answer": ["A, D"], "choices": choices})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    item, shown = posed(tmp_path / "t.parquet")
    assert (shown, item.gold) == ({"A": "5", "B": "6", "C": "8"}, "A, C")


def test_an_objects_keys_never_pass_for_its_texts():
    choices = {"A": "5", "B": "6", "D": "8"}
    assert grade("Answer: 8", "D", choices) and not grade("Answer: C", "D", choices)
    with pytest.raises(UserError, match="must be a list"):
        resolve_gold("D", choices)
    with pytest.raises(UserError, match="must be a list"):
        states_answer("So it is 8.", "D", choices)
