"""A spider's requests for links, as the JSON in which they wait in the frontier."""

import json
import sys

from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict

from focused.base.errors import FocusedError
from focused.download.logins import has_login


def why_unordered(request: Request, *, is_on_page: bool) -> str | None:
    """Return why a request cannot wait in the frontier, which holds each link of a page once."""
    if request.method != "GET" or request.body:
        return "it is no plain GET"
    if request.dont_filter:
        return "it has dont_filter=True"
    return None if is_on_page else "it is not among the links of the page that was read"


def payload_of(request: Request, spider: Spider) -> str | None:
    """Return None for a request that must stay in memory: it holds a secret, or JSON would change it."""
    if has_login(request) or "proxy" in request.meta or "Proxy-Authorization" in request.headers:
        return None
    try:
        fields = request.to_dict(spider=spider)
        del fields["body"]
        fields["headers"] = {
            k.decode("latin-1"): [v.decode("latin-1") for v in values] for k, values in fields["headers"].items()
        }
        payload = json.dumps(fields)
    except (TypeError, ValueError):
        return None
    return payload if json.loads(payload) == fields else None


def request_of(payload: str, spider: Spider) -> Request:
    """The payload may come from someone else's folder, so it can name no code but a request class and a callback."""
    fields = json.loads(payload)
    if "_class" in fields and not _is_request_class(fields["_class"]):
        raise FocusedError(f"A waiting link in JOBDIR names {fields['_class']!r}, which is no request class in use.")
    for name in filter(None, (fields["callback"], fields["errback"])):
        if name.startswith("__") or (hasattr(Spider, name) and name not in ("parse", "_parse")):
            raise FocusedError(f"A waiting link in JOBDIR names {name!r}, which is no callback.")
    if "proxy" in fields["meta"]:
        raise FocusedError("A waiting link in JOBDIR names a proxy, which the add-on never stores.")
    fields["headers"] = {
        name: [value.encode("latin-1") for value in values] for name, values in fields["headers"].items()
    }
    return request_from_dict(fields, spider=spider)


def _is_request_class(path: str) -> bool:
    """Nothing is imported to find out."""
    module, _, name = path.rpartition(".")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return isinstance(found, type) and issubclass(found, Request)
