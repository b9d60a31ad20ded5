import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lm_eval_tasks.vamps import extraction
from mathflow_models.chat import Decoding, Message, Reply
from mathflow_models.prompt import ToolRules
from mathflow_models.scheduler.planning import BackgroundWork
from mathflow_models.text import objects_in, restore_commands
from mathflow_models.tool_loop import WORDING, converse, read_move
from mathflow_models.tool_loop.protocol import parse_object
from tests.support.asking import role_at
from tests.support.vamps import final, tool

PIECES = [
    *("<<TOOL>>", "<<FINAL>>", "{", "}", "[", "]", '"', "'", "\\", ",", ":", " ", "\n", "```"),
    *('"name"', '"desmos_plot"', '"arguments"', '"latex"', '"left"', '"rationale"', '"answer"'),
    *("\\ud800", "\\u12", "NaN", "1e999", "-", "2", "۳", "None", "b''", "{1}", "option ", "\0"),
    '<<TOOL>>{"name": "desmos_plot", "arguments": {"rationale": "x", "expressions": ',
]
MESSAGES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
# A form feed before "rac" is written \frac, which is read as LaTeX on purpose.
TEXTS = st.text(max_size=8).filter(lambda text: restore_commands(text) == text)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('{"a": [1, 2,], }', {"a": [1, 2]}),
        ('{"a": {"b": [1', {"a": {"b": [1]}}),
        ('{"left": -pi/2, "right": 3, "x": 2^3}', {"left": "-pi/2", "right": 3, "x": "2^3"}),
        (r'{"a": "\sqrt{x}\{x>0\}\frac\\ln\n"}', {"a": "\\sqrt{x}\\{x>0\\}\\frac\\ln\n"}),
        ('{"e": [{"latex": "a", "latex": "b"}]}', {"e": [{"latex": "a"}, {"latex": "b"}]}),
        ("{'a': True, 'b': (1, None)}", {"a": True, "b": [1, None]}),
        ('{"a": "x,}", "b": "\\"left\\": y",}', {"a": "x,}", "b": '"left": y'}),
    ],
)
def test_repairs(source, expected):
    assert parse_object(next(objects_in(f"text {source}"))) == expected


def test_code_is_not_run(tmp_path):
    move = read_move(f"<<TOOL>>{{'name': open({str(tmp_path / 'x')!r}, 'w')}}")
    assert move.error_code == "invalid_json" and not (tmp_path / "x").exists()


@given(st.dictionaries(TEXTS, VALUES))
def test_valid_json_is_read_as_it_is(value):
    assert parse_object(next(objects_in(f"{json.dumps(value)} {{trailing}}"))) == value


def read_everything(text):
    move = read_move(text)
    json.dumps(move.arguments, allow_nan=False, ensure_ascii=False).encode()
    assert move.kind != "tool" or bool(move.arguments) != bool(move.error_code)
    extraction.lenient(text)
    extraction.strict(text)


@settings(max_examples=400)
@given(MESSAGES)
def test_no_message_breaks_the_readers(text):
    read_everything(text)


@pytest.mark.parametrize("marker", ["<<TOOL>>", "<<FINAL>>"])
@pytest.mark.parametrize(
    "piece", ["{", "[", "(", "-", '"', '\\"', '{"a":', "{}", " ", "9", ", ", "answer ", '"x":']
)
def test_long_repetitions_are_survived(marker, piece):
    read_everything(f'{marker}{{"a": {piece * 40_000}')


@settings(max_examples=60)
@given(st.lists(MESSAGES | st.sampled_from([tool("y=q"), final("1")]), min_size=5, max_size=5))
def test_every_conversation_ends_within_its_limits(texts):
    rules = ToolRules(WORDING, max_screenshots=1, max_tokens=50, max_turns=5)
    job = converse(role_at("http://127.0.0.1:1/v1"), [Message.of("user", "?")], rules, Decoding())
    next(job)
    with pytest.raises(StopIteration) as end:
        for text in texts:
            needed = job.send([Reply(text=text)])
            [call] = job.send([]) if isinstance(needed, BackgroundWork) else needed
            assert 0 < call.request.decoding.max_tokens <= 50
    _, trace = end.value.value
    assert trace.error or trace.turns[-1].kind == "final"
