"""The reply cache, by which running a command again resumes it."""
