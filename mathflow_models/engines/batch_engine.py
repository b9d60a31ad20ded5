"""The `BatchEngine`: a provider's way of answering files of requests, later and for less."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

from mathflow_models.chat import Reply, Request


@dataclass(frozen=True)
class BatchState:
    """How far a batch has come."""

    status: str
    """In the provider's word. The ends that matter are `completed`, `failed` and `cancelled`."""
    has_ended: bool = True
    files: tuple[str, ...] = ()
    """The ids of the files of its replies and of its errors."""
    done: int = 0
    failed: int = 0
    """How many of its requests have failed, beside those that are `done`."""
    fault: str = ""
    """Why it failed as a whole."""
    queue_is_full: bool = False
    """Whether it failed because the account has too many tokens queued."""


@dataclass(eq=False)
class BatchError(Exception):
    """A request about a batch has failed."""

    cause: str
    """For the user, and so without any key."""
    is_transient: bool
    may_be_billed: bool
    """False only if the provider is known to have done nothing."""
    queue_is_full: bool
    retry_after: float | None


class BatchEngine(ABC):
    """Sends and collects the batches of one engine. What asks the provider raises BatchError."""

    name: str
    """The model as `mathflow cache` and messages name it."""
    most_lines: int
    most_bytes: int
    """The limits of one input file."""
    most_queued_tokens: int | None
    """The account's limit, if the user gave it."""
    timeout: float
    """The most seconds that a request to create a batch stays open."""
    upload_retries: int

    @abstractmethod
    def has_answered(self, *, images: bool) -> bool:
        """Whether a live call has shown in which form the server takes such a request."""

    @abstractmethod
    def line(self, key: str, request: Request) -> tuple[bytes, dict[str, Any]]:
        """A line of the input file, and the decoding settings that it sends."""

    @abstractmethod
    def upload(self, file: IO[bytes]) -> str:
        """Upload an input file, and return its id."""

    @abstractmethod
    def create(self, file: str, name: str) -> str:
        """Start a batch of an uploaded file, and return the provider's id for it."""

    @abstractmethod
    def find(self, file: str, since: float) -> str | None:
        """The id of the batch that was made of an input file after the time `since`, if any."""

    @abstractmethod
    def state(self, batch: str) -> BatchState:
        """Ask how far a batch has come."""

    @abstractmethod
    def replies(
        self, state: BatchState, settings: Mapping[str, Mapping[str, Any]]
    ) -> dict[str, Reply]:
        """Read what became of a finished batch's requests, whose keys `settings` has.

        Those that may have been billed are marked `batched`. Those that are worth another try are
        `given_up`, or absent if they cost nothing.
        """

    @abstractmethod
    def finished(self, request: Request, reply: Reply) -> Reply:
        """One of `replies` as `generate` would have returned it, now that its request is known."""

    @abstractmethod
    def discard(self, file: str) -> None:
        """Delete an input file if possible, since accounts have a limit on their stored files."""
