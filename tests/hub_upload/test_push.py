import shutil

import pytest

from hub_upload.folder import built_files
from tests.support import datasets as made
from tests.support import hub_worker as worker
from tests.support.hub_folders import read, submit, write_checkpoint
from tests.support.hub_server import TOKEN, Repository

PUSH = ("--repo", "lab/thing", "--push")
KINDS = {
    "dataset": "dataset",
    "model": "model",
    "results": "dataset",
    "leaderboard": "space",
    "metric": "space",
}


@pytest.fixture
def run(flowverse_runs, tmp_path):
    """As if it had read the benchmark from the Hub."""
    folder = shutil.copytree(flowverse_runs["strong"], tmp_path / "run")
    [path] = folder.rglob("results_*.json")
    results = read(path)
    for config in results["configs"].values():
        config["metadata"]["mathflow"]["data"]["official"] = True
    made.write(path, results)
    return folder


@pytest.fixture
def command(run, tmp_path, online, hub):
    sources = {
        "dataset": lambda: [made.write_flowverse(tmp_path / "data"), "--license", "mit"],
        "model": lambda: [write_checkpoint(tmp_path / "checkpoint")],
        "results": lambda: [run],
        "leaderboard": lambda: [submit(run, tmp_path / "submitted")],
        "metric": list,
    }
    return lambda name, *options, through=worker.command: online(
        through, name, *sources[name](), "--out", tmp_path / "out", *options
    )


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_each_kind_is_uploaded_only_when_asked_and_privately(name, kind, command, hub, tmp_path):
    assert command(name, *PUSH[:2])[0] == 0
    assert hub.requests == []

    status, printed = command(name, *PUSH)

    assert (status, list(hub.repos)) == (0, [(kind, "lab/thing")])
    repo, out = hub.repos[kind, "lab/thing"], tmp_path / "out"
    assert repo.private
    assert "which is private" in printed
    assert repo.sdk == ("static" if kind == "space" else None)
    names = [name for name in built_files(out) if not name.startswith(".eval_results")]
    assert repo.files == {name: (out / name).read_bytes() for name in names}
    sent = b"".join(repo.files.values())
    assert TOKEN.encode() not in sent
    assert bytes(tmp_path.parent) not in sent


@pytest.mark.parametrize("route", ["info", "create", "preupload", "batch", "blob", "commit"])
def test_a_failed_upload_says_so_and_can_be_run_again(route, command, hub):
    hub.refused = route
    status, _ = command("model", *PUSH)
    assert "Run the same command again" in status
    assert TOKEN not in status
    assert not any(repo.files for repo in hub.repos.values())

    hub.refused = None
    assert command("model", *PUSH)[0] == 0
    assert "model.safetensors" in hub.repos["model", "lab/thing"].files
    assert hub.count("blob") == 1 + (route == "blob")


def test_a_missing_token_is_named(command, hub):
    assert "hf auth login" in command("metric", *PUSH, through=worker.without_token)[0]
    assert hub.requests == []


@pytest.mark.parametrize("more", [(), ("--pr",)])
def test_a_public_repository_needs_saying_so(more, command, hub):
    hub.repos["space", "lab/thing"] = Repository(private=False)
    assert "Add --public" in command("metric", *PUSH, *more)[0]
    assert hub.requests == ["info"]
    assert "which is public" in command("metric", *PUSH, *more, "--public")[1]


def test_public_creates_a_public_repository_but_opens_no_private_one(command, hub):
    command("metric", *PUSH, "--public")
    repo = hub.repos["space", "lab/thing"]
    assert not repo.private
    assert "thing.py" in repo.files
    repo.private = True
    assert "which is private" in command("metric", *PUSH, "--public")[1]


def test_results_are_proposed_to_the_submissions_and_to_the_model(command, hub):
    theirs = {"README.md": b"Ours", "submissions/other.json": b"{}"}
    hub.repos["dataset", "lab/thing"] = results = Repository(True, dict(theirs))
    options = (*PUSH, "--model-repo", "lab/model", "--pr")
    assert "no model repository lab/model" in command("results", *options)[0]
    assert results.pull_requests == []

    hub.repos["model", "lab/model"] = model = Repository(True)
    assert command("results", *options)[1].count("/discussions/1") == 2

    assert (results.files, model.files) == (theirs, {})
    [proposed], [[scores]] = results.pull_requests, model.pull_requests
    assert proposed.items() > theirs.items()
    assert scores.startswith(".eval_results/mathflow-strong-")


def test_a_leaderboard_reads_the_submissions_of_a_repository(command, online, tmp_path):
    command("results", "--repo", "lab/submissions", "--push")
    _, printed = online(
        worker.command, "leaderboard", "lab/submissions", "--out", tmp_path / "site"
    )
    assert "Accepted: 1. Rejected: 0." in printed


def test_earlier_weights_and_their_scores_do_not_stay_beside_new_ones(command, hub):
    stale = ("model.safetensors.index.json", "model-1.safetensors", ".eval_results/mathflow-a.yaml")
    kept = ("notes.md", ".eval_results/other.yaml")
    hub.repos["model", "lab/thing"] = repo = Repository(True, dict.fromkeys(stale + kept, b"x"))
    _, printed = command("model", *PUSH)
    assert repo.files.keys() & {*stale, *kept} == set(kept)
    assert all(name in printed for name in stale)
