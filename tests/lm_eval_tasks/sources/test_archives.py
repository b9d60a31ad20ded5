"""Archives are unpacked once, under their true names, and only inside their folder."""

import os
import subprocess
import sys
import tarfile
import zipfile
from contextlib import contextmanager

import pytest

from lm_eval_tasks.sources.archives import unpack
from mathflow_models.errors import UserError

WINDOWS, UNIX = 0, 3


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


def files_in(folder):
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "encoding", "system"),
    [
        ("图片/图1.png", "gbk", WINDOWS),
        ("這個/1.png", "gbk", WINDOWS),
        ("图片/1.png", "utf-8", WINDOWS),
        ("图/1.png", "utf-8", UNIX),
        ("carré.png", "utf-8", UNIX),
        ("images\\1.png", "ascii", WINDOWS),
    ],
)
def test_a_zip_need_not_say_how_its_names_are_written(tmp_path, name, encoding, system):
    stored = name.encode(encoding)
    placeholder = "~" * len(stored)
    entry = zipfile.ZipInfo(placeholder)
    entry.create_system = system
    with zipfile.ZipFile(archive := tmp_path / "a.zip", "w") as file:
        file.writestr(entry, "picture")
    archive.write_bytes(archive.read_bytes().replace(placeholder.encode(), stored))
    assert files_in(unpack(archive)) == [name.replace("\\", "/")]


def test_a_zip_cannot_leave_its_folder(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "a.zip", "w") as file:
        file.writestr("../a.txt", "outside")
    with pytest.raises(UserError, match="leaves its folder"):
        unpack(archive)


def test_a_tar_gives_its_files_and_no_links(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "a.txt").write_text("first")
    (folder / "link.txt").symlink_to(folder / "a.txt")
    with tarfile.open(archive := tmp_path / "a.tar.gz", "w:gz") as file:
        file.add(folder, "data")
    assert files_in(unpack(archive)) == ["data/a.txt"]
    assert (unpack(archive) / "data" / "a.txt").read_text() == "first"
