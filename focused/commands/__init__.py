"""The commands. Each imports what it needs only when it runs."""

from focused.console.process import end_quietly

end_quietly()  # only the command line imports this package, and under `scrapy` nothing of ours runs sooner
