"""The made-up site that the pinned crawls were made from. Changing it would make them untrue."""

import json

from tests.web import Answer, link, page, prose, redirect

SEED = "http://a.test/"
API = "http://search.test/search"
ARGUMENTS = {"topic": "birds", "search": "searxng", "seeds": SEED, "keep": "all", "prune": "false"}
CHUNKING = ("--chunk-words", "100")
PAGES = 16  # of the pinned crawls; the site has more


def second_database(url):
    """Where the crawl is pinned that has its bodies outside Redis."""
    return f"{url.removesuffix('/0')}/1"


def build(web):
    """Add the site to `web`, and return the URLs of its pages on birds."""
    birds, tax = web.add_site("b.test", 21), web.add_site("c.test", 4, "tax")
    odd = [f"{SEED}birds/{name}" for name in ("twin", "hidden", "moved", "gone")]
    links = [link(url, "birds", "birds") for url in (*odd, birds[0])]
    web[SEED] = web[odd[0]] = page("birds", "home", *links, link(tax[0], "payroll", "tax"))
    web[odd[1]] = page("birds", "hidden", head="<meta name=robots content=noindex>")
    web[odd[2]] = redirect(birds[1])
    web[f"{SEED}robots.txt"] = f"Sitemap: {SEED}map.xml"
    web[f"{SEED}map.xml"] = Answer(
        f"<urlset><url><loc>{birds[20]}</loc></url></urlset>", headers={"Content-Type": "application/xml"}
    )
    hits = [{"url": url, "title": "Birds", "content": prose("birds", url, 20)} for url in (*odd, tax[1])]
    web[f"{API}*"] = lambda visit: json.dumps({"results": hits if visit.query["pageno"] == "1" else []})
    return [SEED, *birds]
