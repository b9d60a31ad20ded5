import os
import re
import time

import pytest

from mathflow_models.engines import ReplyCache
from mathflow_models.images import Image
from tests.support.asking import ask, write_old_cache
from tests.support.datasets import write
from tests.support.running import mathflow

WEEK = 7 * 86400


@pytest.fixture
def held(capsys):
    """The entries of each row of `cache info`."""

    def rows():
        capsys.readouterr()
        assert mathflow("cache", "info") == 0
        found = re.findall(r"^(\S+) +(\d+) ", capsys.readouterr().out, re.MULTILINE)
        return {name: int(entries) for name, entries in found}

    return rows


@pytest.fixture
def filled(server):
    ask(server.url, "abc", "org/big")
    ask(server.url, ["a", (Image.blank(), "b")], "small")
    server.requests.clear()
    return {"openai:org/big": 3, "openai:small": 2, "images": 1}


def test_looking_creates_no_cache(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "mistyped"))
    assert mathflow("cache", "info") == mathflow("cache", "prune", "--older-than", "1d") == 0
    assert "It is empty" in capsys.readouterr().out
    assert not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize("name", ["openai:org/big", "org/big", "org/*"])
def test_pruning_a_model_leaves_the_rest(server, filled, held, name):
    assert mathflow("cache", "prune", "--model", name, "--dry-run") == 0
    assert held() == filled
    assert mathflow("cache", "prune", "--model", name) == 0
    assert held() == {"openai:small": 2, "images": 1}
    ask(server.url, "a", "small")
    ask(server.url, "a", "org/big")
    assert [request.model for request in server.requests] == ["org/big"]


def test_pruning_by_age(server, filled, held, private_cache):
    with ReplyCache() as cache:
        cache.query("UPDATE labels SET stored = stored - ? WHERE model LIKE '%big'", [WEEK])
    old = write(private_cache / "generated/old/inner/file", "x").parents[1]
    os.utime(old, (time.time() - WEEK,) * 2)
    write(private_cache / "generated/.old.partial/left by a kill", "x")
    kinds = ["--kind", "replies", "--kind", "generated", "--kind", "images"]
    assert mathflow("cache", "prune", "--older-than", "2w", *kinds) == 0
    assert held() == filled | {"generated": 2}
    assert mathflow("cache", "prune", "--older-than", "6d", *kinds) == 0
    assert held() == {"openai:small": 2, "images": 1, "generated": 1}


def test_pruning_gives_the_space_back(server, private_cache):
    server.in_turn("x" * 200_000)
    ask(server.url, "abcde")
    assert mathflow("cache", "prune", "--kind", "replies") == 0
    assert sum(file.stat().st_size for file in private_cache.iterdir()) < 200_000


def test_a_link_is_removed_without_what_it_points_at(private_cache, tmp_path, held):
    outside = write(tmp_path / "mine/file", "x")
    (private_cache / "archives").mkdir()
    (private_cache / "archives/link").symlink_to(outside.parent)
    (private_cache / "archives/dangling").symlink_to(tmp_path / "gone")
    assert mathflow("cache", "prune", "--kind", "archives") == 0
    assert outside.exists() and held() == {}


def test_old_replies_get_their_name_when_a_run_uses_them(server, held):
    write_old_cache(server.url, {text: {"text": "5"} for text in "abc"})
    assert held() == {"unknown": 3}
    ask(server.url, "a")
    assert held() == {"openai:m": 1, "unknown": 2}
    assert mathflow("cache", "prune", "--model", "unknown") == 0
    assert held() == {"openai:m": 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Say what to remove"),
        (["--model", "small", "--model", "bigg"], "openai:org/big"),
        (["--model", "small", "--older-than", ""], "is no age"),
        (["--older-than", "3 months"], "is no age"),
        (["--older-than", "-1d"], "is no age"),
        (["--kind", "image"], "Did you mean images"),
        (["--kind", "images", "--model", "small"], "Only replies have a model"),
    ],
)
def test_a_doubtful_prune_removes_nothing(filled, held, options, cause):
    assert cause in mathflow("cache", "prune", *options)
    assert held() == filled


def test_a_cache_in_use_is_not_pruned(filled, held):
    with ReplyCache() as running:
        running.claim(["call"])
        assert "A run is using this cache" in mathflow("cache", "prune", "--model", "small")
        assert held() == filled
