"""A language model on loopback that answers by a rule on URLs."""

import json
import re

import pytest

from tests.web import Answer

KEY = "sk-secret-0123456789"


def refusal(status, message="", headers=None, **more):
    return Answer(json.dumps({"error": {"message": message, **more}}), status, headers or {})


def completion(content, finish_reason="stop", **more):
    return Answer(json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}], **more}))


class Model:
    def __init__(self, server):
        self.server = server
        self.given = {"llm": "tiny", "FOCUSED_LLM_URL": f"{server.url}/v1", "FOCUSED_LLM_KEY": KEY}
        self.is_relevant = lambda url: "/birds/" in url
        self.reason = "It is on birds."
        self.topic = {"description": "Wild birds.", "queries": [], "examples": [], "near_misses": []}
        self.interrupt = lambda kind, request: None  # may give an Answer in place of the reply
        self.wrap = lambda text: text
        self.delay = 0.0
        self.requests = []
        server[f"{server.url}/v1/chat/completions"] = self.answer

    def asked(self, kind):
        """Return the last messages of one kind of question."""
        return [request["messages"][-1]["content"] for own, request in self.requests if own == kind]

    @property
    def pages(self):
        return [re.search(r"http\S+", message)[0] for message in self.asked("relevant")]

    def answer(self, visit):
        request = json.loads(visit.body)
        instructions, data = (message["content"] for message in request["messages"])
        kind = re.search('"(queries|links|relevant)"', instructions)[1]
        self.requests.append((kind, request))
        if visit.headers.get("authorization") != f"Bearer {KEY}":
            return refusal(401, f"Incorrect API key: {visit.headers.get('authorization')}")
        if request["model"] != "tiny":
            return refusal(404, f"model {request['model']} not found")
        if answer := self.interrupt(kind, request):
            return answer
        fields = self.topic
        if kind == "links":
            fields = {"links": [int(n) for n, url in re.findall(r"(?m)^(\d+) (\S+)", data) if self.is_relevant(url)]}
        elif kind == "relevant":
            fields = {"reason": self.reason, "relevant": self.is_relevant(re.search(r"http\S+", data)[0])}
        choice = {"message": {"content": self.wrap(json.dumps(fields))}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        return Answer(json.dumps({"choices": [choice], "usage": usage}), delay=self.delay)


@pytest.fixture
def model(servers):
    return Model(servers())
