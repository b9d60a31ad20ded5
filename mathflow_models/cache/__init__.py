"""The reply cache, by which running a command again resumes it."""

from mathflow_models.cache.batches import BatchRecord, BatchStore
from mathflow_models.cache.lookup import label_of, look_up, stored_reply
from mathflow_models.cache.store import ReplyCache, cache_key

__all__ = [
    "BatchRecord",
    "BatchStore",
    "ReplyCache",
    "cache_key",
    "label_of",
    "look_up",
    "stored_reply",
]
