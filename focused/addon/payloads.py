"""A request as JSON, to wait in the frontier."""

import json

from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict


def payload_of(request: Request, spider: Spider) -> str | None:
    """Return None for a request that must stay an ordinary one: it is no plain link, or JSON would change it."""
    if request.method != "GET" or request.body or request.dont_filter:
        return None
    if (
        request.cookies
        or any(name in request.headers for name in ("Authorization", "Cookie"))
        or "proxy" in request.meta
    ):
        return None  # credentials are never stored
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
    fields = json.loads(payload)
    fields["headers"] = {
        name: [value.encode("latin-1") for value in values] for name, values in fields["headers"].items()
    }
    return request_from_dict(fields, spider=spider)
