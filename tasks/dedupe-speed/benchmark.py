"""Dedupe a large mailing list: python benchmark.py [SEED]"""

import random
import sys
import time

from mailing.dedupe import dedupe

generator = random.Random(int(sys.argv[1]) if sys.argv[1:] else 0)
numbers = generator.choices(range(40_000), k=18_000)
addresses = [f"reader{number:05}@example.com" for number in numbers]
start = time.perf_counter()
unique = dedupe(addresses)
print(f"{len(unique)} of {len(addresses)} addresses kept in {time.perf_counter() - start:.3f} s")
