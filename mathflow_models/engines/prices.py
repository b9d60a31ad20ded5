"""What a call costs, by the user's own prices or else by the genai-prices library."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Self

from mathflow_models.chat import Usage


class Unbounded(Exception):
    """Nothing limits the tokens that a reply is billed for. The message says why."""


@dataclass(frozen=True)
class Price:
    """The price list of one role. None stands for an unknown price, never for a free call."""

    model: str = ""
    url: str | None = None
    """Where the library may know the model."""
    own_in: float | None = None
    own_out: float | None = None
    """Dollars for a million tokens of a live call."""
    tier: str | None = None

    @classmethod
    def local(cls, own_in: float | None, own_out: float | None) -> Self:
        """For a model that runs here, which is free unless the user gives it a price."""
        return cls(own_in=own_in or 0, own_out=own_out or 0)

    @cached_property
    def free(self) -> bool:
        return self.own_in == self.own_out == 0

    @cached_property
    def known(self) -> bool:
        return self._sides(Usage(prompt_tokens=1, completion_tokens=1), None) is not None

    def of(
        self, usage: Usage, *, batched: bool = False, at: datetime | None = None
    ) -> float | None:
        """The dollars for one call with these token counts, if they and the price are known."""
        if self.free:
            return 0.0
        if not self.known or None in (usage.prompt_tokens, usage.completion_tokens):
            return None
        sides = self._sides(usage, at)
        if sides is None:
            return None
        return sum(sides) / 2 if batched else sum(sides)

    def at_most(self, prompt: int, completion: int, *, batched: bool = False) -> float:
        """The most dollars for a call of so many tokens that starts now."""
        # Providers may charge a quarter more to cache a prompt, and more at some hours.
        usage = Usage(prompt_tokens=prompt + prompt // 4, completion_tokens=completion)
        times = (None, datetime.now(UTC) + timedelta(hours=1))
        return max(self.of(usage, batched=batched, at=at) or 0.0 for at in times)

    def _sides(self, usage: Usage, at: datetime | None) -> tuple[float, float] | None:
        """The dollars for the prompt and for the reply. The user's prices win over listed ones."""
        read = _at_rate(self.own_in, usage.prompt_tokens)
        written = _at_rate(self.own_out, usage.completion_tokens)
        if read is not None and written is not None:
            return read, written
        if not (listed := self._listed(usage, at)):
            return None
        return listed[0] if read is None else read, listed[1] if written is None else written

    def _listed(self, usage: Usage, at: datetime | None) -> tuple[float, float] | None:
        if not self.url:
            return None
        import genai_prices

        prompt = usage.prompt_tokens or 0
        reused = min(prompt, usage.cached_tokens or 0)
        counts = genai_prices.Usage(
            input_tokens=prompt,
            output_tokens=usage.completion_tokens or 0,
            cache_read_tokens=reused,
            cache_write_tokens=min(prompt - reused, usage.cache_write_tokens or 0),
        )
        try:
            found = genai_prices.calc_price(
                counts,
                self.model,
                provider_api_url=self.url,
                genai_request_timestamp=at,
                price_context={"service_tier": self.tier} if self.tier else None,
            )
        except LookupError:
            return None
        # Some entries have no prices at all, which the library adds up to 0.
        if found.model_price.output_mtok is None:
            return None
        return float(found.total_price - found.output_price), float(found.output_price)


def _at_rate(per_million: float | None, tokens: int | None) -> float | None:
    return None if per_million is None else per_million * (tokens or 0) / 1e6


def dollars(amount: float | None) -> str:
    """A sum of money, with more decimals the smaller it is."""
    if amount is None:
        return "unknown"
    if amount >= 1 or amount == 0:
        return f"${amount:,.2f}"
    if amount >= 0.1:
        return f"${amount:.3f}"
    return f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"


def of_which_estimated(estimated: float) -> str:
    """Words to follow a sum of money, if a part of it was not counted but reserved."""
    return f" ({dollars(estimated)} of it an upper estimate)" if estimated else ""
