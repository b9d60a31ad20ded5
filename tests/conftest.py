import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of third-party test data, which is not part of this repository."""
    folder = os.environ.get("MATHFLOW_CORPORA")
    if not folder:
        pytest.skip("MATHFLOW_CORPORA is not set, so the third-party test data is not available")
    return Path(folder).resolve()
