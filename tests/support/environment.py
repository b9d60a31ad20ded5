"""The environment in which a test runs."""


def isolate(patch, cache):
    """Keep a test from the user's cache, keys and endpoint, with `cache` as its own folder."""
    patch.setenv("MATHFLOW_CACHE", str(cache))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        patch.delenv(name, raising=False)
