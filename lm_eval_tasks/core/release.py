"""A benchmark's published data: where it is, whose it is, and how it is recognised."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.sources.known_releases import KnownContent
from lm_eval_tasks.sources.locations import is_hub_id, split_revision
from lm_eval_tasks.sources.revisions import at_commit, at_pin
from mathflow_models.errors import UserError


@dataclass(frozen=True)
class Release:
    """A benchmark's published data, as runs find it and as reports and cards name it."""

    title: str
    option: str = ""
    """The task option that names its data, which `dataset_path` sets."""
    credit: str | None = None
    """Its citation."""
    licence: str | None = None
    """Only where its authors' own statement has been seen."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Problems by variant, or under `*`, where the authors state them."""
    hub_id: str | None = None
    images_option: str | None = None
    """The task option that names its images, if they can lie apart from the records."""
    partial: bool = False
    """Whether the Hub release is announced as a part of the published problems."""
    leaves_out: bool = False
    """Whether it may have records that no run asks."""
    terms: str = ""
    """What else a user of its data must know, for cards."""
    revision: str | None = None
    """The commit of `hub_id` that is read unless the user names another."""
    known: KnownContent | None = None
    """What tells the authors' own files from an edited copy."""
    rank: int = 100
    """Lower ones are shown first, and are tried first on a data set of unknown layout."""
    task_titles: Mapping[str, str] = field(default_factory=dict)
    """What reports call those of its tasks whose names do not say it."""
    claims_source: Callable[[str], bool] | None = None
    """Whether a source is evidently its data. By default, a Hub id with the benchmark's name is."""
    recognises: Callable[[DataSet[Any]], bool] = lambda data: True
    """Whether what its loader could read, from a source of unknown layout, is really its data."""

    @property
    def notice(self) -> str:
        """Its credit and terms, for a card."""
        licence = f"Its data is under {self.licence}." if self.licence else ""
        return " ".join(filter(None, [f"{self.credit or self.title}.", licence, self.terms]))

    def size(self, variant: str) -> int | None:
        """How many problems a task has, if the authors say."""
        return self.sizes.get(variant, self.sizes.get("*"))

    def address(self, source: str) -> str:
        """What to read and record for a source. For a Hub id, that is `ID@COMMIT`."""
        if source == self.hub_id and is_hub_id(source):
            return at_pin(source, self.revision)
        return at_commit(source)

    def is_on_hub(self, source: str, address: str) -> bool:
        """Whether a source, which was read at `address`, is the release that the Hub holds."""
        repository, revision = split_revision(source)
        if repository != self.hub_id or not is_hub_id(source):
            return False
        if self.revision:
            return revision is None or split_revision(address)[1] == self.revision
        # Any of the authors' revisions may be the one that a paper used. Anyone can propose one.
        return not (revision or "").startswith("refs/pr/")

    def naming(self, source: str, images: str | None = None) -> dict[str, str]:
        """The task options for a command's source and `--images`."""
        if not self.option:
            raise UserError(f"{self.title} has no option for its data, so it takes no source.")
        if images and not self.images_option:
            raise UserError(f"{self.title} finds its images by its records. Leave out --images.")
        return {self.option: source} | ({str(self.images_option): images} if images else {})
