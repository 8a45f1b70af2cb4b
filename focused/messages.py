"""What a crawl says when it has read the topic, and when it ends."""

import json
import shlex
from collections.abc import Iterator, Mapping

from focused.extraction.pdf import NO_READER
from focused.job import Job
from focused.representation.topic import Topic
from focused.stopping import Stop, in_words

OTHER_SENSES = 3


def topic_lines(topic: Topic) -> Iterator[str]:
    for word in dict.fromkeys(sense.word for sense in topic.senses):
        yield f'Reading "{word}" as: {next(sense.gloss for sense in topic.senses if sense.word == word)}.'
    others = [sense for sense in topic.other_senses if sense.word == topic.phrase]
    if others and not topic.senses:
        yield f'Reading "{topic.phrase}" as the first pages use it, which is none of its senses in WordNet.'
    if asks := list(dict.fromkeys(f'-a "topic={sense.word} {sense.kind}"' for sense in others)):
        yield f"For another sense, add a word: {', '.join(asks[:OTHER_SENSES])}"


def closing_lines(job: Job, reason: str, counts: Mapping[str, int]) -> Iterator[str]:
    pages, kept = counts["pages"], min(counts["kept"], job.options.max_relevant or counts["kept"])
    if job.refresh:
        changes = job.refresh.finish(is_done=reason != Stop.INTERRUPTED)
        (job.folder / "changes.json").write_text(json.dumps(changes, indent=1))
        told = ", ".join(f"{len(urls)} {name}" for name, urls in changes.items())
        yield f"Refreshed: {told}, {counts['unchanged'] - job.at_start['unchanged']} unchanged; see changes.json."
    elif job.options.feedback:
        yield f"Judged all pages again with {job.options.feedback}; {job.at_start['kept']} were kept before."
    elif pages == job.at_start["pages"] and reason not in (Stop.INTERRUPTED, Stop.HOSTS):
        yield "This crawl had already finished."
    if pages and not counts["with links"]:
        yield "The pages downloaded have no links to follow."
    if counts["script shell"] and not job.options.render and (2 * counts["script shell"] > pages or not kept):
        yield f"{counts['script shell']} of the pages look like script shells: try -a render=true."
    if unread := counts[f"skipped/{NO_READER}"] + counts[f"failed/{NO_READER}"]:
        yield f"{unread} PDF files were passed over. Reading them needs the pdf extra: pip install pypdf"
    yield f"Stopped: {in_words(reason)}."
    if pages and not kept:
        yield f"Nothing downloaded is on topic, so nothing was kept ({pages} pages). Try other words or seeds."
    else:
        yield f"Kept {kept:,} of {pages:,} pages (harvest rate {kept / max(pages, 1):.0%})."
    if job.team:
        yield f"This worker's share is in {job.folder}. For all results and the report, give the same Redis URL to:"
        yield f"scrapy gather -a {shlex.quote(f'topic={job.options.topic}')}"
        return
    yield f"Results are in {job.folder}: pages.json, pages.csv, report.html."
    yield f"To carry on, add -s {shlex.quote(f'JOBDIR={job.folder}')}"
