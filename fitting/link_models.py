"""Make the link models, as `focused train` does, from the crawled topics of the labelled sets."""

import tempfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from fitting.command import parser_for_fit, run
from fitting.labelled_sets import LabelledSet, Page, Topic, read_sets
from fitting.manifest import SEED, record
from fitting.page_index import HTML, open_index
from focused.base.errors import FocusedError
from focused.links.model_files import save_model
from focused.links.model_names import VARIANTS
from focused.training.labelled_topics import LabelledTopic
from focused.training.runner import Runner

# Of the topics without seeds, every third with so many pages is taken. Its first search hits are its seeds.
NARROW, NARROW_STEP, HITS = range(4, 60), 3, 5


def write_warc(pages: Iterable[Page], path: Path) -> None:
    """Write each page under its URL, with a redirect from each of its aliases."""
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")

        def write(url: str, status: int, header: tuple[str, str], body: bytes) -> None:
            headers = StatusAndHeaders(str(status), [header], protocol="HTTP/1.1")
            response = writer.create_warc_record(url, "response", BytesIO(body), len(body), http_headers=headers)
            writer.write_record(response)

        for page in pages:
            if page.url:
                write(page.url, 200, ("Content-Type", HTML), page.html.encode())
                for alias in page.aliases:
                    write(alias, 301, ("Location", page.url), b"")


def link_topics(labelled: LabelledSet, share: float) -> Iterator[LabelledTopic]:
    crawled = [topic for topic in labelled.topics(share) if topic.relevant and not topic.pages and not topic.held_out]
    for topic in crawled:
        if topic.seeds:
            yield _for_training(topic, topic.seeds)
    for topic in [topic for topic in crawled if not topic.seeds and len(topic.relevant) in NARROW][::NARROW_STEP]:
        if hits := open_index(labelled).search(topic.topic, HITS, topic.crawled_under):
            yield _for_training(topic, [hit.url for hit in hits])


def _for_training(topic: Topic, seeds: Iterable[str]) -> LabelledTopic:
    shared = topic.model_dump(include={"topic", "far_seeds", "relevant", "unlabelled", "language"})
    return LabelledTopic(seeds=tuple(seeds), **shared)


def main() -> None:
    args = parser_for_fit(__doc__, has_share=True).parse_args()
    topics = {labelled: list(link_topics(labelled, args.share)) for labelled in read_sets(args.data, args.without)}
    sets = [labelled for labelled, own in topics.items() if own]
    if not sets:
        raise FocusedError(f"No set in {args.data} has a crawled topic with seeds, or with 4 to 59 relevant pages.")
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        for labelled in sets:
            write_warc(labelled.pages(), Path(scratch, f"{labelled.name}.warc"))
        runner = Runner([topic for labelled in sets for topic in topics[labelled]], [Path(scratch)], seed=SEED)
        for model in runner.train(list(VARIANTS)):
            save_model(model, path := args.out / f"{model.variant}.joblib")
            record(path, sets)


if __name__ == "__main__":
    run(main)
