"""Single-page apps, which name their pages in the fragment."""

import pytest

from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.extraction.urls import shown
from tests.programs import needs_browser
from tests.web import Answer, link, page, prose, redirect

APP = "http://a.test/docs/"
SHELL = """<title>Docs</title><link rel=canonical href=/docs/><div id=app></div>
<script>window.$docsify = {loadSidebar: true}</script><script src=app.js></script>"""
SCRIPT = """
if (!location.hash) location.replace(location.href + '#/');
const name = location.hash.replace(/^#!?\\/|\\?.*/g, '') || 'README';
Promise.all(['_sidebar', name].map(file => fetch(file + '.md').then(reply => reply.text()))).then(([sidebar, text]) => {
    app.innerHTML = `<aside class=sidebar>${sidebar}</aside><article>${text}</article>`;
    document.title = name;
});
"""


@needs_browser
def test_each_route_of_a_rendered_app_is_one_page(web, crawl, command):
    web["http://a.test/docs"] = redirect(APP)
    web[APP], web[f"{APP}app.js"] = SHELL, Answer(SCRIPT, headers={"Content-Type": "text/javascript"})
    hrefs = ("#/", "#/owls", "#/owls?id=eggs", "#!/birds/herons", "#top", "/other/#/owls")
    web[f"{APP}_sidebar.md"] = "".join(link(href, "birds") for href in hrefs)
    names = {APP: "README", f"{APP}#/owls": "owls", f"{APP}#!/birds/herons": "birds/herons", f"{APP}#/swans": "swans"}
    for name in names.values():
        web[f"{APP}{name}.md"] = f"<p>{prose('birds', name)}</p>"
    run = crawl(site="http://a.test/docs#/swans", render="true", FOCUSED_RENDER_SANDBOX=False)
    assert sorted(run.urls) == sorted(names)
    assert all(prose("birds", names[item["url"]]) in item["text"] for item in run.items)
    assert web.fetched.count(APP) == len(names)
    assert "http://a.test/other/" not in web.fetched
    assert f"{APP}#/owls" in command("explain", run.folder, f"{APP}#/owls").wait().printed


def test_without_render_a_route_is_a_place_on_its_page(web, crawl, command):
    web[APP] = page("birds", 0, link("#/owls", "birds"), link("more#!/herons", "birds"))
    web[f"{APP}more"] = page("birds", 1)
    run = crawl(seeds=f"{APP}#/swans")
    assert run.urls == web.fetched == [APP, f"{APP}more"]
    assert command("explain", run.folder, f"{APP}#/owls").wait().printed.startswith(f"{APP}\n")
    (run.folder / "marks.csv").write_text(f"url,relevant\n{APP}#/owls,no\n")
    assert "does not have" not in command("mark", run.folder, run.folder / "marks.csv").wait().said
    assert APP not in run.urls


def test_robots_txt_holds_for_the_address_that_a_route_is_on(web, crawl):
    web["http://a.test/robots.txt"] = "User-agent: *\nDisallow: /app$"
    web[APP] = page("birds", 0, link("/app#/owls", "birds", "birds"))
    run = crawl(seeds=APP, render="true", FOCUSED_RENDER_SANDBOX=False)
    assert web.fetched == [APP]
    assert run.counters["skipped/robots.txt"] == 1


def test_a_route_whose_address_redirects_to_itself_with_a_cookie_is_given_up(web, crawl):
    web[APP] = page("birds", 0, link("/app#/owls", "birds", "birds"))
    web["http://a.test/app"] = Answer("", status=302, headers={"Location": "/app", "Set-Cookie": "seen=1"})
    run = crawl(seeds=APP, render="true", FOCUSED_RENDER_SANDBOX=False)
    assert web.fetched.count("http://a.test/app") == 2
    assert run.counters["failed"] == 1


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("#/owls#eggs", [f"{APP}#/owls"]),
        ("#/bird?id=5", [f"{APP}#/bird?id=5"]),
        ("#/snowy ówl", [f"{APP}#/snowy%20%C3%B3wl"]),
        ("/app?utm_source=x#/owls", ["http://a.test/app#/owls"]),
        ("/app#owls", ["http://a.test/app"]),
        ("#owls", []),
        ("#!", []),
        ("#/", []),
    ],
)
def test_only_a_route_stays_in_a_links_url(href, expected):
    document = extract(RawResponse(url=APP, body=link(href, "birds").encode(), follows_routes=True))
    assert [found.url for found in document.links] == expected
    assert [shown(found.url, found.address) for found in document.links] == expected
