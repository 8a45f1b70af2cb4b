"""Quality and time of main-text extractors, by the test bed's measures. Needs `pip install trafilatura`."""

import random
import time
from statistics import mean

import trafilatura
import turbohtml
from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser

from benchmarks.testbed import import_testbed
from focused.extraction.cleaning import prepare, with_figures
from focused.extraction.main_text import main_content, text_of


def ours(markup):
    tree = LexborHTMLParser(markup)
    prepare(tree)
    return text_of(with_figures(main_content(tree).markup))


EXTRACTORS = {
    "focused": ours,
    "trafilatura": lambda markup: trafilatura.extract(markup, include_comments=False) or "",
    "trafilatura, fast": lambda markup: trafilatura.extract(markup, include_comments=False, fast=True) or "",
    "Resiliparse": lambda markup: extract_plain_text(markup, main_content=True, list_bullets=False, alt_texts=False),
    "turbohtml": lambda markup: turbohtml.parse(markup).main_text(),
}


def timed(extract, pages):
    began = time.process_time()
    return list(map(extract, pages)), 1000 * (time.process_time() - began) / len(pages)


def main():
    import_testbed()
    from maintext import MANUALS, article_scores, prose_kept
    from verdicts import BlobStore, load

    blobs, manuals = BlobStore(), []
    for manual in MANUALS:
        rows = blobs.db.execute("SELECT key FROM pages WHERE key GLOB ? ORDER BY key", (f"{manual}/*",))
        keys = random.Random(0).sample([key for (key,) in rows], 60)
        manuals.append([blobs.page(key).decode(errors="replace") for key in keys])
    articles = load("articles")
    truths = [page["main_text"] for page in articles]
    for name, extract in EXTRACTORS.items():
        texts, cost = timed(extract, [page["html"] for page in articles])
        whole, unseen = article_scores(texts, truths)[0], article_scores(texts[1::2], truths[1::2])[0]
        runs = [timed(extract, pages) for pages in manuals]
        kept = mean(prose_kept(texts, pages) for (texts, _), pages in zip(runs, manuals, strict=True))
        print(
            f"{name:18} articles F1 {whole:.3f} (odd half {unseen:.3f}), {cost:.1f} ms;"
            f" manuals {kept:.3f}, {mean(cost for _, cost in runs):.1f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
