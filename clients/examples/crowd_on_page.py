"""What do 1,000 visitors notice in their first three seconds on a web page? Needs no server.

python crowd_on_page.py SCREENSHOT
"""

import sys
from collections import defaultdict
from pathlib import Path

from streamer import Simulator

VISITORS = 1000

crowd = Simulator(category="webpage", observers=VISITORS, seed=1)
crowd.see(Path(sys.argv[1]).read_bytes(), t_ms=0)
gaze = crowd.advance(t_ms=3000)

visitors = defaultdict(set)
for fixation in gaze.fixations:
    row = int(4 * fixation["y"] / gaze.height)
    column = int(4 * fixation["x"] / gaze.width)
    visitors[row, column].add(fixation["observer"])

print("The share of visitors who looked at each part of the page:")
for row in range(4):
    print(*(f"{len(visitors[row, column]) / VISITORS:5.0%}" for column in range(4)))
