"""Pictures that are not plane geometry diagrams, from which a reader learns to abstain."""

from lm_eval_tasks.generated.other_pictures.kinds import KINDS, draw_kind, draw_other_picture

__all__ = ["KINDS", "draw_kind", "draw_other_picture"]
