"""Errors in OpenAI's form.

Clients retry 408, 409, 429 and every 5xx, some of them for hours, and each retry may be paid for.
So only a fault that can pass has one of those statuses.
"""

import logging
from collections.abc import Sequence
from typing import Any

from mathflow_models.chat import Reply
from mathflow_models.cost import CapReached
from mathflow_models.errors import UserError
from mathflow_models.perception import UNDESCRIBED

logger = logging.getLogger(__name__)

_WORTH_RETRYING = (408, 429, 503)


class Fault(Exception):
    """Why a request gets no completion. `param` is the field that is to blame, if one is."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        fields = {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        return {"error": fields}

    @property
    def headers(self) -> dict[str, str]:
        return {"x-should-retry": "true" if self.status in _WORTH_RETRYING else "false"}


def bad_field(param: str, message: str, code: str = "invalid_value") -> Fault:
    return Fault(400, code, f"{param}: {message}", param)


def undescribed() -> Fault:
    return Fault(400, "image_undescribed", UNDESCRIBED, "messages")


def fault_of(error: Exception) -> Fault:
    """What the client is told of an exception."""
    if isinstance(error, Fault):
        return error
    if not isinstance(error, UserError):
        logger.error("A request met an unexpected error.", exc_info=error)
        return Fault(
            500, "internal_error", "The request met an error, which the server has logged."
        )
    if isinstance(error, CapReached):  # OpenAI would say 429, which clients retry.
        return Fault(402, "insufficient_quota", str(error))
    if error.may_pass:
        return Fault(503, "model_unavailable", str(error))
    return Fault(424, "model_unusable", str(error))


def failed_call(error: str, replies: Sequence[Reply]) -> Fault:
    """What the client is told if a failure among `replies` left its request without an answer."""
    if any(reply.may_pass or reply.given_up for reply in replies):
        return Fault(503, "model_unavailable", error)
    is_refused = any(reply.outcome == "refused" for reply in replies)
    return Fault(400, "content_filter" if is_refused else "model_failed", error)
