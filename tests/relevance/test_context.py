"""What a crawl's other pages do for one that lacks a quoted phrase."""

from dataclasses import replace

import numpy as np

from focused.relevance.context import Context
from tests.relevance.test_correction import cluster
from tests.web import page, prose


def test_a_quote_keeps_the_rest_of_its_chapter_and_nothing_else(web, crawl):
    def add(path, subject, words=""):
        web[url := f"http://a.test/{path}"] = page(subject, path, f"<p>{words}</p>", title=f"{subject} {path[-1]}")
        return url

    chapter = [add(f"field/{n}", "birds", "These are wild birds." * (n < 4)) for n in range(6)]
    others = [add("field/fees", "tax"), add("shop/1", "birds", prose("cooking", 1, 100))]
    others += [add(f"office/{n}", "tax") for n in range(8)]
    assert sorted(crawl(topic='"wild birds"', seeds=chapter + others).urls) == chapter


def test_in_a_flat_site_a_chapter_takes_links_both_ways_with_a_relevant_page_that_has_the_quote():
    quoting, stray, *rest = cluster("flat", 6)

    def linking(source, *targets, lacks_quote=True):
        return replace(source, links=np.array([each.key for each in targets], np.uint32), lacks_quote=lacks_quote)

    asked = [linking(rest[0], quoting), linking(rest[1]), linking(rest[2], quoting), linking(rest[3], stray)]
    context = Context(by_encoding=False)
    for each in (linking(quoting, *rest[:2], lacks_quote=False), *asked):
        context.add(each, 3.0)
    context.add(linking(stray, rest[3], lacks_quote=False), -3.0)
    assert context.in_quoted_chapter(asked).tolist() == [True, False, False, False]
