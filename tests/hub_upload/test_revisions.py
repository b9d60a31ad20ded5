"""Which state of a Hub repository is read, by the real clients from the stand-in."""

import io
import uuid

import pyarrow
import pyarrow.parquet
import pytest

from mathflow_models.errors import UserError
from tests.support import hub_worker as worker
from tests.support.datasets import flowverse_record, mathvision_record, png, write_flowverse
from tests.support.hub_server import Repository
from tests.support.running import mathflow

HUB_ID = "MathLLMs/MathVision"


def state(gold):
    """Its card is unlike any other test's, since they share the clients' cache."""
    record = mathvision_record(1, answer=gold, decoded_image=png(1), options=None)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), table := io.BytesIO())
    card = f"# {uuid.uuid4()}".encode()
    files = {"README.md": card, "data/testmini-00000-of-00001.parquet": table.getvalue()}
    return Repository(False, files)


@pytest.fixture
def commits(hub):
    """The first has the gold 1, and main has moved on to the gold 2."""
    first, main = state("1"), state("2")
    main.earlier.append(first)
    hub.repos["dataset", HUB_ID] = main
    return first.commit, main.commit


@pytest.fixture
def read(online):
    return lambda *args, **more: online(worker.loaded, "mathvision", "testmini", *args, **more)


@pytest.mark.parametrize("source", [None, HUB_ID])
def test_the_default_stays_at_its_pin_when_main_moves(commits, read, source):
    first, _ = commits
    assert read(source, pin=first) == (f"{HUB_ID}@{first}", True, ["1"])


def test_a_named_revision_is_read_and_is_official_only_if_it_is_the_pin(commits, read):
    first, main = commits
    assert read(f"{HUB_ID}@main", pin=first) == (f"{HUB_ID}@{main}", False, ["2"])
    assert read(f"{HUB_ID}@main", pin=main) == (f"{HUB_ID}@{main}", True, ["2"])
    assert read(f"{HUB_ID}@{first}", pin=None) == (f"{HUB_ID}@{first}", True, ["1"])


@pytest.mark.parametrize("pin", [None, "0" * 40])
def test_without_a_pin_that_exists_main_is_read_and_recorded_offline_too(commits, read, pin):
    expected = (f"{HUB_ID}@{commits[1]}", True, ["2"])
    assert read(pin=pin) == expected
    assert read(pin=pin, offline=True) == expected


def test_a_named_revision_that_does_not_exist_is_never_replaced(commits, read):
    with pytest.raises(UserError, match="Revision 'v9' doesn't exist"):
        read(f"{HUB_ID}@v9")


def test_offline_the_copy_of_another_revision_is_not_passed_off(commits, read):
    first, main = commits
    read(f"{HUB_ID}@main")
    with pytest.raises(UserError, match=f"mathvision_data={HUB_ID}@{main}"):
        read(f"{HUB_ID}@{first}", offline=True)


def test_a_repository_that_is_downloaded_whole_has_revisions_too(hub, online, tmp_path):
    states = []
    for gold in "12":
        folder = write_flowverse(tmp_path / gold, [flowverse_record(1, answer=gold)])
        paths = (path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        states.append(Repository(False, files | {"README.md": b"# Mine"}, earlier=states[:]))
    hub.repos["dataset", "me/flow"] = states[1]
    old, new = (f"me/flow@{repository.commit}" for repository in states)
    assert online(worker.loaded, "flowverse", "raw", "me/flow") == (new, False, ["2"])
    assert online(worker.loaded, "flowverse", "raw", old) == (old, False, ["1"])


@pytest.mark.parametrize("command", [("hub", "leaderboard"), ("data", "check")])
def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch, command):
    (tmp_path / "sub/pipeline").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    for client in ("huggingface_hub.snapshot_download", "datasets.load_dataset"):
        monkeypatch.setattr(client, lambda *_, **__: pytest.fail("The Hub was asked."))
    more = ["--out", "board"] if "hub" in command else []
    assert "Did you mean pipeline" in mathflow(*command, "sub/pipline", *more)
