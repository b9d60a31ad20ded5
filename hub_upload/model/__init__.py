"""A checkpoint with its card."""

from hub_upload.model.card import write_model_card
from hub_upload.model.checkpoint import REPLACED, copy_checkpoint
from hub_upload.model.evidence import read_evidence

__all__ = ["REPLACED", "copy_checkpoint", "read_evidence", "write_model_card"]
