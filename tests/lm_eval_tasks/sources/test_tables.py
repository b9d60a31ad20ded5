"""A file that is no readable table is named, with the remedy."""

import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.tables import values


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "as a workbook"), ("a.xls", "as .xlsx")])
def test_other_files_are_named(tmp_path, name, cause):
    with pytest.raises(UserError, match=cause):
        values(write(tmp_path / name, b"\xd0\xcf\x11\xe0"))
