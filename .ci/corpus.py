"""Crawls for a few narrow topics that no weights were fitted on. Fails if the figures fall well below today's."""

import os
import re
import subprocess
import sys

TOPICS = "client authentication|parsing XML|noble gases|mysql"
LEAST_F1, LEAST_HARVEST = 0.75, 0.3
MOST_KEPT, MOST_DOWNLOADED = 1, 30  # for the topic that the test bed has nothing on

os.environ["RES_OPTIONS"] = "attempts:0"  # glibc then asks no name server about the test bed's hosts
command = [sys.executable, "-B", f"{sys.argv[1]}/corpus.py", "--only", TOPICS]
table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
print(table)
figures = {name: float(number) for name, number in re.findall(r"(F1|harvest|kept|downloaded) (\d+\.\d+)", table)}
if figures["F1"] < LEAST_F1 or figures["harvest"] < LEAST_HARVEST:
    sys.exit(f"Expected an F1 of {LEAST_F1} and a harvest of {LEAST_HARVEST} at least.")
if figures["kept"] > MOST_KEPT or figures["downloaded"] > MOST_DOWNLOADED:
    sys.exit(f"Expected at most {MOST_KEPT} page kept and {MOST_DOWNLOADED} downloaded for the absent topic.")
