import sqlite3

import pytest

from mathflow_models.cache import ReplyCache, cache_key
from mathflow_models.chat import Decoding, Message, Reply, Request
from mathflow_models.engines import EnginePool, folder_fingerprint
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.datasets import write


def key(model="m", image="1", decoding=None, repeat=0, **options):
    options = {"base_url": "http://localhost:1/v1"} | options
    engine = EnginePool().role("inference", f"openai:{model}", options).engine
    message = Message.of("user", Image(image), "text")
    return cache_key(engine, Request((message,), decoding or Decoding(), repeat))


def test_keys_stay_the_same_so_that_users_keep_their_caches():
    assert key() == "e8ca688750ec5d46f96a9714ef69c8b141d37b5cd62e5ae5598f7461c3661b45"


@pytest.mark.parametrize(
    "change",
    [
        {"model": "other"},
        {"image": "2"},
        {"repeat": 1},
        {"base_url": "http://localhost:2/v1"},
        {"decoding": Decoding(max_tokens=5)},
        {"decoding": Decoding(seed=1)},
        {"decoding": Decoding(temperature=0.5)},
        {"reasoning_effort": "low"},
        {"extra_body": {"a": 1}},
        {"image_max_side": 99},
    ],
)
def test_whatever_changes_the_reply_changes_the_key(change):
    assert key(**change) != key()


def test_what_cannot_change_the_reply_does_not():
    assert key(concurrency=3, timeout=5, max_retries=0, api_key_env="OTHER") == key()
    assert key(endpoint_id="lab") == key(endpoint_id="lab", base_url="http://localhost:2/v1")


def test_a_folder_is_known_by_its_weights(tmp_path):
    for name in ("a", "b"):
        write(tmp_path / name / "config.json", "{}")
        write(tmp_path / name / "model.safetensors", b"1" * (2**24 + 1))
    write(tmp_path / "b/trainer_state.json", "{}")
    before = folder_fingerprint(tmp_path / "a")
    assert folder_fingerprint(tmp_path / "b") == before
    write(tmp_path / "a/model.safetensors", b"2" * (2**24 + 1))
    assert folder_fingerprint(tmp_path / "a") != before


def test_a_format_1_cache_opens(private_cache):
    database = sqlite3.connect(private_cache / "replies.sqlite")
    database.executescript(
        "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT); PRAGMA user_version = 1;"
        """INSERT INTO replies VALUES ('k', '{"text": "x", "finish_reason": "stop"}');"""
        "INSERT INTO replies VALUES ('torn', '{\"te');"
    )
    database.close()
    with ReplyCache() as cache:
        assert cache.get("k") == Reply(text="x", finish_reason="stop")
        assert cache.get("torn") is None


def test_a_later_format_is_refused(private_cache):
    database = sqlite3.connect(private_cache / "replies.sqlite")
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(UserError, match="Upgrade"):
        ReplyCache()


def test_a_damaged_or_unwritable_cache_says_so(private_cache, monkeypatch):
    write(private_cache / "replies.sqlite", b"garbage" * 1000)
    with pytest.raises(UserError, match="damaged"):
        ReplyCache()
    monkeypatch.setenv("MATHFLOW_CACHE", str(private_cache / "replies.sqlite" / "inside"))
    with pytest.raises(UserError, match="MATHFLOW_CACHE"):
        ReplyCache()
