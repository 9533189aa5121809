"""Background work as monitoring agents make it.

usage: noise.py CORES BURST_SECONDS
"""

import random
import sys
import time


def main(cores, burst_seconds):
    """Bursts of so much CPU time, at random moments. One that comes late does not put off the next."""
    moments = random.Random(1)
    due = time.monotonic()
    while True:
        due += moments.expovariate(cores / burst_seconds)
        time.sleep(max(due - time.monotonic(), 0))
        end = time.thread_time() + burst_seconds
        while time.thread_time() < end:
            pass


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
