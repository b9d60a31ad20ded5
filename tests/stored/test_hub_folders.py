"""Submissions and Hub folders of earlier releases."""

import csv
import json
from pathlib import Path

import pytest

from tests.support.running import mathflow

REBUILD = ("hub", "results", "pack-1.zip", "--unofficial", "--out", "hub-folder-1")


@pytest.mark.parametrize(
    ("version", "caveat"),
    [
        (1, "sample"),
        (2, "sample"),
        (3, "repeated 3 times"),
        (4, "sample"),
        (5, "corrected: 1"),
        (6, "marking authors; not as theirs: the judge"),
        (7, "sample"),
    ],
)
def test_a_submission_reaches_the_leaderboard_with_its_scores(version, caveat):
    [path] = Path(f"submission-{version}").iterdir()
    submission = json.loads(path.read_bytes())
    assert submission["format"] == version
    assert mathflow("hub", "leaderboard", path.parent, "--strict", "--out", "board") == 0
    [table] = Path("board").glob("*.csv")
    with table.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    found = {(row["task"], row["metric"]): float(row["value"]) for row in rows}
    stated = {
        (task, metric): value
        for task, result in submission["tasks"].items()
        for metric, value in result["scores"].items()
        if metric not in ("unscored", "undecided", "truncated", "undescribed")
    }
    assert found == pytest.approx(stated, abs=1e-6)
    assert all(caveat in row["caveat"] for row in rows)


def test_a_built_folder_is_replaced():
    [earlier] = Path("hub-folder-1/submissions").iterdir()
    assert mathflow(*REBUILD, "--name", "later") == 0
    assert not earlier.exists()


def test_an_edit_of_a_built_folder_is_noticed():
    Path("hub-folder-1/README.md").write_text("My own words")
    assert "README.md has been edited" in mathflow(*REBUILD)
