"""A user's corrections to a run: a mended gold or verdict, or a dropped problem."""
