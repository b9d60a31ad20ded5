"""JSON that a parser would misread or give up on is named."""

import pytest

from lm_eval_tasks.sources import streaming
from lm_eval_tasks.sources.tables import read_rows
from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.tables import values


@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")])
def test_json_is_read_to_a_depth_and_refused_beyond_it(tmp_path, monkeypatch, start, end):
    def nested(depth):
        spare = f"{start * depth}1{end * depth}"
        return write(tmp_path / "a.json", f'[{{"question": "q", "answer": 1, "x": {spare}}}]')

    assert values(nested(90)) == [("q", "1")]
    with pytest.raises(UserError, match="line 1: the JSON is nested too deeply"):
        values(nested(800))
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", 0)
    with pytest.raises(UserError, match="nested too deeply"):
        list(streaming.stream_rows(nested(800)))


def test_a_repeated_key_may_be_the_fault_of_one_record(tmp_path):
    text = '{"1": {"a": 1}, "2": {"a": {"b": 1, "b": 2}}, "1": {"a": 3}, "3": {"a": 4}}'
    rows = read_rows(file := write(tmp_path / "a.json", text), keep_faulty=True)
    assert [row.get("a") for row in rows if not row.fault] == [1, 4]
    assert "'b' appears twice" in rows[1].fault and "'1' appears twice" in rows[2].fault
    with pytest.raises(UserError, match="'b' appears twice"):
        read_rows(file)


@pytest.mark.parametrize("small", [0, 2**20])
@pytest.mark.parametrize(
    "text",
    [
        '[{"b": 1}, {"b": 1, "b": 2}]',
        '[{"a": [{"b": 1, "b": 2}]}]',
        '{"b": 1}\n{"b": 1, "b": 2}',
        '{"1": {"b": 1}, "2": {"b": 1, "b": 2}}',
        '{"b": {"a": 1}, "b": {"a": 2}}',
    ],
)
def test_a_repeated_key_is_refused_in_a_file_of_any_size(tmp_path, monkeypatch, text, small):
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", small)
    with pytest.raises(UserError, match=r"a\.json: the key 'b' appears twice in one object"):
        list(streaming.stream_rows(write(tmp_path / "a.json", text)))
