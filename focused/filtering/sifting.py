"""What becomes of one record. This runs in the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from focused.core.options import Options
from focused.extraction.document import Document, Kind, UnreadableError
from focused.filtering.contents import NoPageError, in_row, in_warc
from focused.filtering.panel import Panel
from focused.filtering.records import Damage, Record
from focused.intelligence.lesson import RELEVANT
from focused.results.items import without_controls
from focused.results.spending import KEPT, OFF_TOPIC, OPTED_OUT, OTHER_LANGUAGE

NO_PAGE = "no page"
_ABOUT = ("language", "published", "author", "modified", "license")


class Verdict(NamedTuple):
    reason: str  # that it is counted under
    added: dict[str, Any] | None = None  # our fields, if it is to be written


def read_record(record: Record, field: str | None) -> tuple[Document, dict[str, Any]]:
    """Return its page, and the fields that its own row does not give."""
    return in_warc(record.content) if isinstance(record.content, bytes) else (in_row(record.content, field), {})


@dataclass(frozen=True, slots=True)
class Sifter:
    panel: Panel
    options: Options
    field: str | None

    def __call__(self, records: Sequence[Record]) -> list[Verdict | Damage]:
        return [self._verdict(record) for record in records]

    def _verdict(self, record: Record) -> Verdict | Damage:
        try:
            document, fields = read_record(record, self.field)
        except NoPageError:
            return Verdict(NO_PAGE)
        except UnreadableError as error:
            return Damage(record.where, str(error))
        except Exception as error:  # warcio raises many kinds for a damaged record
            return Damage(record.where, f"not readable ({type(error).__name__})")
        if document.opt_outs and self.options.opted_out == "drop":
            return Verdict(OPTED_OUT)
        relevance = self.panel.relevance(document)
        if relevance >= RELEVANT:
            reason = KEPT
        elif document.kind != Kind.CONTENT:
            reason = document.kind.value
        else:
            reason = OFF_TOPIC if self.options.wants(document.language) else OTHER_LANGUAGE
        if reason != KEPT and self.options.keep != "all":
            return Verdict(reason)
        fields |= {"title": document.title or None, "relevant": reason == KEPT, "relevance": relevance}
        fields |= {
            "text": without_controls(document.text),
            "kind": "content" if reason == KEPT else document.kind.value,
        }
        fields |= {name: getattr(document, name) for name in _ABOUT} | {
            "opt_outs": list(document.opt_outs),
            "cut": list(document.cuts),
            "judged_by": self.panel.source_of(document).value,
        }
        return Verdict(reason, fields)
