"""The `focused` command: `scrapy` in this project, from any folder."""

import os
import sys
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec

COMMANDS = "crawl watch mark export filter explain report links demo download gather compare train study".split()


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "focused.settings"
    import focused.commands  # first, so that Ctrl-C during the next import is one line

    # isort: split
    from scrapy.cmdline import execute

    name = next((word for word in sys.argv[1:] if not word.startswith("-")), "help")
    if "--version" in sys.argv[1:2]:
        print(f"focused {focused.__version__}")
    elif name == "help":
        print(_usage())
    elif name.isidentifier() and any(find_spec(f"{package}.commands.{name}") for package in ("focused", "scrapy")):
        execute(["focused", *sys.argv[1:]])
    else:
        close = get_close_matches(name, COMMANDS, 1)
        advice = f"Did you mean {close[0]}?" if close else "`focused --help` lists them."
        print(f"Error: There is no command {name!r}. {advice}", file=sys.stderr)
        sys.exit(2)


def _usage() -> str:
    commands = {name: import_module(f"focused.commands.{name}").Command().short_desc() for name in COMMANDS}
    listed = "".join(f"  {name:<10}{described}\n" for name, described in commands.items())
    example = 'focused crawl "African birds" --max-pages 500 --folder birds'
    return (
        f"Usage: focused COMMAND [options]\n\n{listed}\nFor example: {example}\nFor its options: focused crawl --help"
    )


if __name__ == "__main__":
    main()
