"""What every package needs and none owns: files, locks, hashes, settings and credentials."""
