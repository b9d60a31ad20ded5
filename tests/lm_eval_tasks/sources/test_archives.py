import os
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import pytest

from lm_eval_tasks.sources.archives import unpack


@pytest.fixture
def archive(tmp_path):
    return zipped(tmp_path / "a.zip", "first")


def zipped(path, text):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("a.txt", text)
    return path


@contextmanager
def other_process(code, archive):
    """It runs until `pause`, and is killed when the block ends."""
    start = "from lm_eval_tasks.sources import archives; import pathlib, sys\n"
    start += "def pause(*_): print(flush=True); input()\n"
    command = [sys.executable, "-c", f"{start}archive = pathlib.Path(sys.argv[1])\n{code}", archive]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield
        finally:
            process.kill()


def test_a_killed_unpack_is_cleaned_up_and_a_live_one_is_not(archive):
    with other_process("archives._extract = pause; archives.unpack(archive)", archive):
        folder = unpack(archive)
        assert len(list(folder.parent.iterdir())) == 2
    assert list(unpack(archive).parent.iterdir()) == [folder]


def test_a_touched_archive_keeps_its_one_copy(archive):
    folder = unpack(archive)
    os.utime(archive, (1, 1))
    assert list(unpack(archive).parent.iterdir()) == [folder]


def test_an_outdated_copy_goes_once_nobody_uses_it(archive):
    with other_process("archives.unpack(archive); pause()", archive):
        folder = unpack(zipped(archive, "the second"))
        assert {f.read_text() for f in folder.parent.glob("*/a.txt")} == {"first", "the second"}
    assert list(unpack(archive).parent.iterdir()) == [folder]
