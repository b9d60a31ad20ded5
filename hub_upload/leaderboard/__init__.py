"""A static page that ranks checked submissions."""
