"""Bounds on what one page or site can cost. docs/safety.md lists them; keep the two in step."""

MAX_BODY_BYTES = 16 * 2**20  # large API indexes reach 6 MB
MAX_DOWNLOAD_SECONDS = 60
MAX_FIRST_DOWNLOAD_SECONDS = 10  # until a page has arrived, so that dead seeds are reported quickly
MAX_ROBOTS_BYTES = 512 * 2**10  # RFC 9309 asks for at least 500 KiB
MAX_ROBOTS_SECONDS = 10
MAX_LINKS_PER_PAGE = 10_000
MAX_SITEMAP_LINKS = 50_000  # the sitemap protocol's own limit
FIRST_LISTINGS = 10  # sitemaps and feeds of one host that are read without having to compete
MAX_NESTING = 1_000  # browsers stop at 512; parsing time grows with its square
MAX_TAGS = 500_000  # opening and closing ones; such an index has 200,000
MAX_READING_SECONDS = 5  # of processor time; the largest pages of the Java manual take about 2
MAX_READING_BYTES = 2**30
MAX_PDF_PAGES = 200
MAX_PDF_SECONDS = 10
MAX_RENDER_REQUESTS = 30
MAX_RENDER_SECONDS = 60
MAX_URL_LENGTH = 2_048
MAX_SEGMENT_REPEATS = 3
MAX_REDIRECTS = 10
MAX_ATTEMPTS = 3
MAX_WAITING_LINKS = 1_200_000
MAX_WAIT_SECONDS = 600  # a crawl with nothing to do for longer than this ends, and can be resumed
FREE_FAILURES = 500
FAILURES_PER_PAGE = 2
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
