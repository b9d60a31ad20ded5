"""Other tools' result files: import them as runs, audit their marks, and export runs to them."""
