"""Crawls for a topic that no shipped weights were fitted on. Fails if the figures fall well below today's."""

import os
import subprocess
import sys

LEAST_HARVEST, LEAST_F1 = 0.6, 0.78

os.environ["RES_OPTIONS"] = "attempts:0"  # glibc then asks no name server about the test bed's hosts
command = [sys.executable, "-B", f"{sys.argv[1]}/judge.py", "--only", "dinosaurs"]
table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
print(table)
_, _, harvest, _, _, f1 = table.splitlines()[-1].split()
if float(harvest) < LEAST_HARVEST or float(f1) < LEAST_F1:
    sys.exit(f"Expected a harvest of {LEAST_HARVEST} and a kept F1 of {LEAST_F1} at least.")
