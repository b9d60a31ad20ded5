"""What every package needs and none owns: files, locks, hashes, settings and credentials."""

__all__ = [
    "credentials",
    "distributed",
    "hashing",
    "inheritance",
    "locks",
    "manifest",
    "patching",
    "settings",
    "storage",
    "yaml_files",
]
