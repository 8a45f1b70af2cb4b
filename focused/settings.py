"""The project's settings. docs/reference.md describes those of our own."""

BOT_NAME = "focused"
SPIDER_MODULES = ["focused.spiders"]
COMMANDS_MODULE = "focused.commands"

ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY = 1
CONCURRENT_REQUESTS = 32
CONCURRENT_REQUESTS_PER_DOMAIN = 1
COOKIES_ENABLED = False
REACTOR_THREADPOOL_MAXSIZE = 32  # DNS lookups for many hosts at once

# Both listen on a port and run code.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"
FEED_EXPORT_ENCODING = "utf-8"
