"""What calls cost: the estimate before a run, the cap during it, and the bill after it."""
