"""Stable hashes of JSON values, for cache keys and for naming what a score came from."""

import hashlib
import json


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its objects' keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(value: object) -> str:
    """A digest short enough to read in a results file."""
    return digest(value)[:16]
