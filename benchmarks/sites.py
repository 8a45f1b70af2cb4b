"""Score crawls for the narrow topics of the test bed's manuals, each with --site at its manual's front page.

The budget and the F1 are those of the test bed's corpus.py, which gives the figures with a search in place of --site.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.testbed import TESTBED, budget_for, corpus_f1, import_testbed

import_testbed()

import certificates  # noqa: E402
import corpus  # noqa: E402
import snapshot  # noqa: E402
from serve import ReplayProxy  # noqa: E402


def kept_pages(topic: str, site: str, budget: int, proxy_url: str) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["focused", "crawl", topic, "--site", site, "--max-pages", str(budget), "--folder", folder]
        environment = certificates.environment(proxy_url)
        subprocess.run([*command, "-s", "DOWNLOAD_DELAY=0"], env=environment, capture_output=True, check=False)
        rows = json.loads(Path(folder, "pages.json").read_text())
    return {corpus.english(snapshot.page_key(row["url"])) for row in rows}


def main() -> None:
    proxy = ReplayProxy()
    proxy_url = proxy.start()
    roots = [root for _, root in snapshot.MANUALS.values()]
    scores, downloads = [], []
    for topic in json.loads((TESTBED / "narrow.json").read_text()):
        root = next((root for root in roots if f"{root}/".startswith(topic.get("site", " "))), None)
        if root is None:
            continue
        on, either = corpus.labels(proxy, topic)
        budget = budget_for(on)
        proxy.served.clear()
        kept = kept_pages(topic["topic"], f"https://{root}/", budget, proxy_url) - either
        scores.append(corpus_f1(kept, on))
        downloads.append(len(proxy.served))
        print(f"{topic['topic'][:52]:52} F1 {scores[-1]:.2f}, {downloads[-1]} downloads", flush=True)
    print(f"mean F1 {mean(scores):.3f}, {mean(downloads):.1f} downloads")


if __name__ == "__main__":
    main()
