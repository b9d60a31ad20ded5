"""Share requests between several servers of one model."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from mathflow_models.chat import Message, images_in

_REMEMBERED = 4096
_OPENING_CHARACTERS = 200


class LoadBalancer:
    """Chooses a server for each request.

    Prompts that open alike go to one server, whose prefix cache then hits, unless it is busy.
    """

    def __init__(self, urls: Sequence[str], concurrency: int) -> None:
        self._load = dict.fromkeys(urls, 0)
        self._slack = max(2, concurrency // (2 * len(urls)))
        self._homes: OrderedDict[Hashable, str] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def choose(self, messages: Sequence[Message]) -> Iterator[str]:
        """Give the URL for a conversation, and count it as in use until the block ends."""
        opening = _opening(messages)
        with self._lock:
            idlest = min(self._load, key=self._load.__getitem__)
            url = self._homes.pop(opening, idlest)
            if url not in self._load or self._load[url] > self._load[idlest] + self._slack:
                url = idlest
            self._homes[opening] = url
            if len(self._homes) > _REMEMBERED:
                self._homes.popitem(last=False)
            # Moving it to the end makes servers that are equally idle take turns.
            self._load[url] = self._load.pop(url) + 1
        try:
            yield url
        finally:
            with self._lock:
                if url in self._load:
                    self._load[url] -= 1

    def retire(self, url: str) -> bool:
        """Send no more to `url`. False, and nothing changes, if it is the last."""
        with self._lock:
            if self._load.keys() == {url}:
                return False
            self._load.pop(url, None)
            return True


def _opening(messages: Sequence[Message]) -> Hashable:
    if images := images_in(messages):
        return images[0]
    return next((m.text()[:_OPENING_CHARACTERS] for m in messages if m.role == "user"), "")
