"""Put texts to an `openai:` role through the scheduler and the cache, without a task."""

import json
import sqlite3
from contextlib import closing

from mathflow_models.cache import ReplyCache, cache_key
from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.context import RunContext
from mathflow_models.engines import EnginePool
from mathflow_models.scheduler import run
from mathflow_models.scheduler.server_weights import weights_checked
from mathflow_models.support.storage import cache_folder


def role_at(url, model="m", **options):
    return EnginePool().role("inference", f"openai:{model}", {"base_url": url, **options})


def ask(url, texts=("hi",), model="m", decoding=None, context=None, **options):
    """A text may also be a tuple of a message's parts."""
    context = context or RunContext.of(max_cost=None)
    role = role_at(url, model, **options)
    role.engine.check(images=False)

    def job(text):
        message = Message.of("user", *(text if isinstance(text, tuple) else [text]))
        [reply] = yield [role.call([message], role.decoding(decoding))]
        return reply

    try:
        with ReplyCache() as cache, weights_checked([role], context):
            return run(map(job, texts), cache, context)
    finally:
        role.engine.close()


def texts_of(replies):
    return [reply.error or reply.text for reply in replies]


def write_old_cache(url, replies, model="m", max_tokens=4096):
    """Store `replies`, which maps each text to its reply's fields, in cache format 1."""
    engine = role_at(url, model).engine
    with closing(sqlite3.connect(cache_folder() / "replies.sqlite")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
        database.execute("PRAGMA user_version = 1")
        for text, fields in replies.items():
            request = Request((Message.of("user", text),), Decoding(max_tokens=max_tokens))
            reply = {"text": "", "reasoning": None, "finish_reason": "stop", "error": None} | fields
            row = (cache_key(engine, request), json.dumps(reply))
            database.execute("INSERT INTO replies VALUES (?, ?)", row)
