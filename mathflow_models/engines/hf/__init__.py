"""`hf:ID_OR_FOLDER`: a model that transformers runs in this process."""
