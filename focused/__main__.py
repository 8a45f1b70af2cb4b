"""The `focused` command: `scrapy` in this project, from any folder."""

import os
import sys


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "focused.settings"
    import focused.commands  # noqa: F401  (first, so that Ctrl-C during the next import is one line)

    # isort: split
    from scrapy.cmdline import execute

    execute(["focused", *sys.argv[1:]])


if __name__ == "__main__":
    main()
