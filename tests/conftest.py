import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.environment import isolate

BROWSERS = ("chromium", "chromium-browser", "google-chrome")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of third-party test data, which is not part of this repository."""
    folder = os.environ.get("MATHFLOW_CORPORA")
    if not folder:
        pytest.skip("MATHFLOW_CORPORA is not set, so the third-party test data is not available")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test sees the user's cache, keys or endpoint, or another test's replies."""
    folder = tmp_path_factory.mktemp("cache")
    isolate(monkeypatch, folder)
    return folder


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """The folder of a family's tiny random model. Tests must not change it."""
    from tests.support.tiny_models import write_tiny_model

    return cache(lambda family: write_tiny_model(family, tmp_path_factory.mktemp(family)))


@pytest.fixture
def server():
    """A scripted chat-completions endpoint on the loopback interface."""
    from tests.support.server import ScriptedServer

    with ScriptedServer() as running:
        yield running


@pytest.fixture
def no_backoff(monkeypatch):
    """The pauses between retries, except those that a server asks for."""
    monkeypatch.setattr("mathflow_models.engines.openai.retries.FIRST_BACKOFF", 0.001)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Playwright."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        pytest.skip("No browser is installed, so pages are not tested. Install chromium.")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)
