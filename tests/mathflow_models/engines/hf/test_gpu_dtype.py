"""The precision that is chosen for a GPU, which is faked here."""

import pytest
import torch

from mathflow_models.engines import EnginePool
from tests.support.datasets import write


@pytest.mark.parametrize(("generation", "dtype"), [(7, "float16"), (8, "bfloat16")])
def test_bfloat16_is_chosen_only_where_it_is_native(tmp_path, monkeypatch, generation, dtype):
    def is_bf16_supported(including_emulation=True):
        return generation >= 8 or including_emulation

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_bf16_supported)
    write(tmp_path / "config.json", "{}")
    assert EnginePool().role("inference", f"hf:{tmp_path}", {}).engine.identity["dtype"] == dtype
