"""A Hub id leads to one split."""

import datasets
import pytest

from mathflow_models.errors import UserError
from tests.support.tables import values


def test_a_hub_id_names_its_split_if_it_has_several(monkeypatch):
    data = datasets.Dataset.from_dict({"question": ["q"], "answer": [1]})
    data = data.cast_column("answer", datasets.ClassLabel(names=["A", "B"]))
    configs = {None: {"test": data}, "big": {"train": None, "test": data}}
    monkeypatch.setattr(
        datasets,
        "load_dataset",
        lambda _, c, split, **__: configs[c][split] if split else configs[c],
    )
    assert values("me/set") == values("me/set#big/test") == [("q", "B")]
    with pytest.raises(UserError, match="splits train, test.*me/set#big/test"):
        values("me/set#big/")
