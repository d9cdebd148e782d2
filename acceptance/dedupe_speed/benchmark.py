"""The public benchmark's workload. It prints the result, and the suite keeps the time."""

import random
import sys

from mailing.dedupe import dedupe

generator = random.Random(int(sys.argv[1]))
numbers = generator.choices(range(40_000), k=18_000)
addresses = [f"reader{number:05}@example.com" for number in numbers]
print(dedupe(addresses))
