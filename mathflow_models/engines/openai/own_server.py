"""Which weights stand behind the name and address of a model on a user's own server."""

from dataclasses import dataclass, field

from mathflow_models.engines.openai.addresses import is_provider
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.errors import UserError


@dataclass(eq=False)
class OwnServer:
    """An engine's part in the check that `own_servers` makes."""

    model: str
    options: OpenAIOptions
    tag: str = ""
    """Tells these weights from others that the address has served. The first have none."""
    confirmed: bool = True
    """False if the server could not show that it still has the weights of its stored replies."""
    fault: UserError | None = None
    """Why it could not be asked. No reply is taken from it then, as none could be attributed."""
    down: list[str] = field(default_factory=list)
    """Those of its URLs that could not be asked. They get no calls, for the same reason."""
    calls: int = 0
    """How many requests it has been sent since the check."""

    @property
    def urls(self) -> list[str]:
        return self.options.base_url.split("|")

    @property
    def address(self) -> str:
        return "|".join(sorted(self.urls))

    @property
    def endpoint(self) -> str:
        """What stands for the server and its weights in cache keys."""
        return self.options.endpoint_id or self.endpoint_of(self.tag)

    @property
    def needs_check(self) -> bool:
        """An `endpoint_id` is the user's word, and a provider's names are not the user's."""
        return not self.options.endpoint_id and not all(map(is_provider, self.urls))

    def endpoint_of(self, tag: str) -> str:
        return f"{self.address}#{tag}" if tag else self.address

    def before_calls(self, count: int) -> None:
        if self.fault:
            raise self.fault
        self.calls += count
