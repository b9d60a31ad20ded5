"""Read a text into a value, and a question into what it asks for."""
