"""Stand in for the Hub behind `datasets.load_dataset`, with real Arrow data sets."""

import datasets

MAIN = "1" * 40
"""The commit of every repository's main branch."""


def serve_splits(monkeypatch, splits, image_columns):
    """`splits` maps (id, config, split) to rows whose image columns hold bytes or None."""

    def load_dataset(name, config, split, revision):
        rows = [
            row | {c: row[c] and {"bytes": row[c], "path": None} for c in image_columns if c in row}
            for row in splits[name, config, split]
        ]
        dataset = datasets.Dataset.from_list(rows)
        for column in image_columns:
            if any(row.get(column) for row in rows):
                dataset = dataset.cast_column(column, datasets.Image())
        return dataset

    def snapshot_download(_, revision, **__):
        return MAIN if revision == "main" else revision

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
