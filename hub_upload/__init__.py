"""Build data sets, models, results and leaderboards for the Hugging Face Hub."""

import mathflow_models  # noqa: F401 (It lets moved modules import from here.)
