"""The commands. Each imports what it needs only when it runs."""

from focused.console.process import collect_garbage_seldom, end_quietly

# Only the command line imports this package, and under `scrapy` nothing of ours runs sooner.
end_quietly()
collect_garbage_seldom()
