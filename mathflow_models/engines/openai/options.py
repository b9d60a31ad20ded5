"""The options of an `openai:` role."""

import re
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from mathflow_models.engines.openai.addresses import default_url
from mathflow_models.support.credentials import credential_in
from mathflow_models.support.settings import Settings


class OpenAIOptions(Settings):
    """Where an API is, how it is called, and what is added to each request."""

    base_url: str = Field(default_factory=default_url, validate_default=True)
    api_key_env: str | None = None
    endpoint_id: str | None = None
    concurrency: int = Field(8, ge=1, le=1024)
    timeout: float = Field(600, gt=0)
    max_retries: int = Field(8, ge=0, le=100)
    stream: bool | None = None
    api: Literal["chat", "responses"] | None = None
    reasoning_model: bool | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    image_max_side: int | None = Field(None, gt=0)
    image_detail: Literal["auto", "low", "high", "original"] | None = None
    batch_api: bool = False
    batch_tokens: int | None = Field(None, gt=0)
    """The most prompt tokens that the account may have queued. Otherwise a refusal teaches it."""

    @property
    def urls(self) -> list[str]:
        """`base_url` may name several servers of the one model."""
        return self.base_url.split("|")

    @field_validator("batch_api")
    @classmethod
    def _one_account(cls, value: bool, info: ValidationInfo) -> bool:
        if value and "|" in info.data.get("base_url", ""):
            raise ValueError("it needs a single base_url")
        if value and info.data.get("stream"):
            raise ValueError("a batch is not streamed, so leave out stream")
        return value

    @field_validator("batch_tokens")
    @classmethod
    def _only_for_batches(cls, value: int | None, info: ValidationInfo) -> int | None:
        if value and not info.data.get("batch_api"):
            raise ValueError("it needs batch_api=true")
        return value

    @field_validator("base_url")
    @classmethod
    def _plain_urls(cls, value: str) -> str:
        return "|".join(_plain_url(url.strip()) for url in value.split("|"))

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, value: str | None) -> str | None:
        if value is not None and not value.isidentifier():
            raise ValueError("give the name of an environment variable, not the key itself")
        return value

    @field_validator("reasoning_effort", mode="before")
    @classmethod
    def _none_is_a_level(cls, value: object) -> object:
        return "none" if value is None else value

    @field_validator("extra_body")
    @classmethod
    def _keeps_the_request(cls, value: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(value.keys() & {"messages", "model", "stream", "n"}):
            raise ValueError(f"it may not set {', '.join(taken)}")
        if fault := credential_in(value):
            raise ValueError(fault)
        return value


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL such as http://localhost:8000/v1")
    if parts.username or parts.password or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
        raise ValueError(
            "a URL is written to the results, so it may hold no key, and no query but api-version"
        )
    address, mark, query = url.partition("?")
    return re.sub(r"/(?:chat/completions|responses)$", "", address.rstrip("/")) + mark + query
