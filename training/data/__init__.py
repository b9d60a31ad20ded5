"""From published files to training samples. Nothing here needs torch."""
