import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    """Work in a copy of the fixtures, in which each SQL dump has become an SQLite file again."""
    folder = shutil.copytree(FIXTURES, tmp_path / "stored")
    monkeypatch.chdir(folder)
    for dump in folder.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    return folder
