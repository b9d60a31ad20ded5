"""Find and read data sets: files, folders, archives and the Hub."""

__all__ = [
    "archives",
    "discovery",
    "json_files",
    "known_releases",
    "locations",
    "pictures",
    "revisions",
    "rows",
    "sheets",
    "streaming",
    "tables",
    "text",
]
