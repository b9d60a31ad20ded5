"""Submissions of three models, to edit and to rank."""

import copy

import pytest

from tests.support.hub_folders import read, submit


@pytest.fixture(scope="session")
def submitted(flowverse_runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("submitted")
    return {n: read(submit(run, out / n, "--unofficial")) for n, run in flowverse_runs.items()}


@pytest.fixture
def submissions(submitted):
    return {name: copy.deepcopy(one) | {"unofficial": False} for name, one in submitted.items()}
