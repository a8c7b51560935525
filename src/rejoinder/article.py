"""A help-centre article, and its shape as a JSON record."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    url: str | None  # http or https, or else None
    text: str  # plain text or Markdown; a line that begins with # is a heading
    language: str | None = None  # ISO 639-1
    internal: bool = False  # for agents' eyes, and not for customers

    def to_record(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> dict[str, Any]:
        """Return the record with the text's length in place of the text."""
        record = self.to_record()
        record["length"] = len(record.pop("text"))
        return record
