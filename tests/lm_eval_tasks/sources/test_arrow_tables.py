"""Arrow's types are read as their values were typed."""

import pyarrow
import pyarrow.parquet

from lm_eval_tasks.sources.discovery import read_table


def test_single_precision_numbers_are_read_as_they_were_typed(tmp_path):
    single = pyarrow.float32()
    columns = {
        "answer": pyarrow.array([0.3, 12, None], single),
        "choices": pyarrow.array([[0.1, 0.3], [], None], pyarrow.list_(single)),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path := tmp_path / "t.parquet")
    rows, _ = read_table(str(path), "custom_data", ["answer"])
    cells = [(row.text("answer"), row.texts("choices")) for row in rows]
    assert cells == [("0.3", ["0.1", "0.3"]), ("12", []), ("", [])]
