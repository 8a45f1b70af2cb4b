import pytest

from focused.extraction.directives import has_contact, product_token


@pytest.mark.parametrize(
    ("header", "token"),
    [
        ("focused/1.0 (topic-focused crawler; ann@birdlab.org)", "focused"),
        ("OwlBot", "owlbot"),
        ("Owl-Bot2/1.0 (+https://birdlab.org/bot) Scrapy/2.19", "owl-bot2"),
        ("Mozilla/5.0 (compatible; OwlBot/2.1; +https://birdlab.org/bot)", "owlbot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; OwlBot/1.1", "owlbot"),
        ("Mozilla/5.0 (X11; Linux x86_64) Chrome/120.0 Safari/537.36 OwlBot/1.0", "owlbot"),
        ("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0", "mozilla"),
    ],
)
def test_the_crawlers_name_is_found_in_its_header(header, token):
    assert product_token(header) == token


@pytest.mark.parametrize("contact", ["ann@birdlab.org", "+https://birdlab.org/bot", "wikipedia:de; User:OwlBot"])
def test_an_address_is_a_contact(contact):
    assert has_contact(f"OwlBot/1.0 ({contact})")


@pytest.mark.parametrize(
    "contact",
    "Ann YOUR_EMAIL you@example.org ann@mail.example.com https://example.net/bot ann@localhost ann@lab.invalid"
    " your.email@gmail.com ann@yourdomain.com +https://scrapy.org http://127.0.0.1/".split(),
)
def test_a_placeholder_is_no_contact(contact):
    assert not has_contact(f"OwlBot/1.0 ({contact})")
