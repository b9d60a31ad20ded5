"""Other tools' result files: import them as runs, audit their marks, and export runs to them."""

__all__ = [
    "auditing",
    "detect",
    "exporting",
    "formats",
    "importing",
    "loose_responses",
    "matching",
    "result_files",
]
