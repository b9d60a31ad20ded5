"""Runs in a process of its own, because Hub clients read their settings as they are imported."""

import contextlib
import io
import os
import sys

from lm_eval_tasks.harness.loading import load_whole


def start(environment):
    assert "huggingface_hub" not in sys.modules
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
        del os.environ[name]
    os.environ.update(environment)
    sys.addaudithook(_only_loopback)
    import datasets.config

    # It would ask the Hub's viewer, whose address no variable changes.
    datasets.config.USE_PARQUET_EXPORT = False


def _only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError(f"Tests may not reach {arguments[0]}")


def command(*arguments):
    from tests.support.running import mathflow

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return mathflow("hub", *arguments), printed.getvalue()


def without_token(*arguments):
    token = os.environ.pop("HF_TOKEN")
    try:
        return command(*arguments)
    finally:
        os.environ["HF_TOKEN"] = token


def first_rows(name):
    """By config and split: the number of rows, and the first as `datasets` decodes it."""
    import datasets

    return {
        (config, split): (len(rows), rows[0])
        for config in datasets.get_dataset_config_names(name)
        for split, rows in datasets.load_dataset(name, config).items()
    }


def compute(folder, batches, **options):
    import evaluate

    metric = evaluate.load(folder)
    for batch in batches:
        metric.add_batch(**batch)
    return metric.compute(**options)


def loaded(name, variant, source=None, pin=None, offline=False):
    """What a benchmark whose release is pinned at `pin` reads: its source, standing and golds."""
    from dataclasses import replace

    import pytest

    from lm_eval_tasks import catalog

    kind, release = catalog.benchmark(name), catalog.release(name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalog.benchmark(name), "release", replace(release, revision=pin))
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
        patch.setattr("datasets.config.HF_HUB_OFFLINE", offline)
        options = kind.options_class(**release.naming(source) if source else {})
        data = load_whole(kind(variant, options))
    return data.source, data.official, [problem.answer for problem in data.problems]
