"""Find the one answer in a reply, without seeing the gold."""
