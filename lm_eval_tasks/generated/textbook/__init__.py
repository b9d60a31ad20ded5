"""Freely shaped diagrams in the style of school textbooks, with every drawn fact known."""
