"""The almost-JSON that models write is read, and never evaluated."""

import json

import pytest

from mathflow_models.text import objects_in, read_json


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r'So {"a": "\frac12 \times \sqrt3"}.', r"\frac12 \times \sqrt3"),
        (r'{"a": "one\ntwo"}', "one\ntwo"),
        ('```json\n{"a": [1, 2,],}\n```', [1, 2]),
        ("{'a': True}", True),
        ('{"a": {"b": "}"', {"b": "}"}),
    ],
)
def test_the_json_that_models_write(text, value):
    assert [read_json(source) for source in objects_in(text)] == [{"a": value}]


def test_code_is_not_json():
    with pytest.raises(json.JSONDecodeError):
        read_json("{'a': len('abc')}")
