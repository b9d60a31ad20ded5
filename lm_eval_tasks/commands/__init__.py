"""Subcommands of `mathflow`. Each imports its machinery only when it runs."""

import mathflow_models  # noqa: F401 (It lets moved modules import from here.)
