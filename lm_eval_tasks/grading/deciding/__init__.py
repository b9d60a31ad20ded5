"""Give the verdict on a free-form answer, a choice among options, or numbered parts."""

__all__ = ["free_form", "multiple_choice", "numbered_parts"]
