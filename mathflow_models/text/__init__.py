"""Read and show the text that models write: its symbols, its JSON and its control characters."""
