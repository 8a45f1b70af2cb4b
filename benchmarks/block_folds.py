"""Score the model that chooses a page's main text on sites that it was not fitted on."""

import argparse
from collections import defaultdict
from statistics import mean

from threadpoolctl import threadpool_limits

from benchmarks.labelled_sets import main_text_pages
from benchmarks.testbed import import_testbed
from fitting.blocks import example_of, fit, prepared, site_number
from focused.extraction.cleaning import with_figures
from focused.extraction.main_text import main_content, text_of


def report(pages, models):
    """Score each page with the model for its fold."""
    from maintext import article_scores
    from pagetypes import word_f1

    scores, articles = defaultdict(list), []
    for page in pages:
        content = main_content(prepared(page), models[site_number(page) % len(models)])
        pair = text_of(with_figures(content.markup)), page.main_text
        if page.type:
            for group in (page.type, "all"):
                scores[group].append(word_f1(*pair))
        else:
            articles.append(pair)
    print(*(f"{group} {mean(found):.3f}," for group, found in sorted(scores.items())), end=" ")
    print(f"article benchmark {article_scores(*zip(*articles, strict=True))[0]:.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=2, help="leave out so many groups of sites in turn")
    folds = parser.parse_args().folds
    import_testbed()
    pages = main_text_pages("pagetypes") + main_text_pages("articles")
    examples = list(filter(None, map(example_of, pages)))
    with threadpool_limits(1):
        report(pages, [fit([one for one in examples if one.site % folds != fold]) for fold in range(folds)])


if __name__ == "__main__":
    main()
