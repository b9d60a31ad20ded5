import gc
from contextlib import suppress

import pytest


@pytest.fixture(autouse=True, scope="session")
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("There is no GPU")
    return torch


@pytest.fixture
def full_gpu(torch):
    """This process may reserve no more memory, and has filled what it holds."""
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    held = []
    with suppress(torch.OutOfMemoryError):
        while True:
            held.append(torch.empty(1024, device="cuda"))
    yield
    torch.cuda.set_per_process_memory_fraction(1.0)
