"""`scrapy watch`: follow a crawl in a browser, and teach it."""

import argparse
import asyncio
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.terminal import say
from focused.console.command import PlainCommand
from focused.console.process import use_one_thread


class Command(PlainCommand):
    """The `watch` command."""

    def syntax(self) -> str:
        return "<folder> [--port N] [--no-browser]"

    def short_desc(self) -> str:
        return "Follow a running, killed or finished crawl in a browser, and mark its pages"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)
        parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
        parser.add_argument("--no-browser", action="store_true", help="only print the address")

    def execute(self, opts: argparse.Namespace) -> None:
        if not 0 <= opts.port < 2**16:
            raise FocusedError(f"--port {opts.port}: a port is a number up to 65535.")
        use_one_thread()
        from focused.output.watch import Server, has_screen, opened_in_browser, wait_for_crawl

        def announce(address: str) -> None:
            print(address, flush=True)
            say("Open that address in a browser. Ctrl-C ends this, and not the crawl.")
            if not opts.no_browser and has_screen():
                with suppress(OSError):  # the printed address serves as well
                    cleanup.enter_context(opened_in_browser(address))

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too finishes the marks and cleans up
        with suppress(KeyboardInterrupt), ExitStack() as cleanup:
            wait_for_crawl(opts.folder, say)
            asyncio.run(Server(opts.folder).serve(opts.port, announce))
