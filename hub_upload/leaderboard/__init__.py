"""A static page that ranks checked submissions."""

from hub_upload.leaderboard.intake import take_in
from hub_upload.leaderboard.page import write_site

__all__ = ["take_in", "write_site"]
