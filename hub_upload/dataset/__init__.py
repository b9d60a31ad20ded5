"""A data set as Parquet with embedded images, which our tasks load back."""

__all__ = ["export"]
