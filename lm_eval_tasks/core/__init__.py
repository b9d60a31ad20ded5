"""What benchmarks are made of: records, provenance, templates, prompts and options to choose."""
