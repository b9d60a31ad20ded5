"""Subcommands of `mathflow`. Each imports its machinery only when it runs."""
