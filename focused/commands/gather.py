"""`scrapy gather`: the results and the report of a crawl that workers share."""

import argparse

from focused.base.errors import FocusedError
from focused.console.command import PlainCommand


class Command(PlainCommand):
    """The `gather` command."""

    def syntax(self) -> str:
        return "-s FOCUSED_REDIS_URL=URL --topic TOPIC [folder]"

    def short_desc(self) -> str:
        return "Gather the results and the report of a crawl shared through Redis"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--topic", "-a", dest="topic", required=True, help="the workers' topic")
        parser.add_argument("folder", nargs="?", help="default: JOBDIR, or a new folder under crawls/")

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.base.fatal_errors import storage_errors
        from focused.crawler.options import Configuration
        from focused.distributed.gather import gather
        from focused.distributed.store import SharedStore

        assert self.settings is not None
        configuration = Configuration.read(self.settings)
        if not configuration.shared_url:
            raise FocusedError("Name the workers' Redis, as in -s FOCUSED_REDIS_URL=redis://localhost:6379/0.")
        topic = " ".join(opts.topic.removeprefix("topic=").split())
        store = SharedStore(configuration.shared_url, topic, bodies=configuration.focused_bodies, create=False)
        with storage_errors():
            folder, count = gather(store, opts.folder or self.settings["JOBDIR"], configuration.focused_formats)
        print(f"Gathered {count} pages in {folder}: pages.json, pages.jsonl, pages.csv, report.html.")
        if store.bodies.missing:
            raise FocusedError(
                f"{store.bodies.missing:,} files are missing from FOCUSED_BODIES, so some pages lack their text or"
                " their body: restore the files, and gather again."
            )
