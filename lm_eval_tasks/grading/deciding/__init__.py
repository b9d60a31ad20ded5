"""Give the verdict on a free-form answer, a choice among options, or numbered parts."""
