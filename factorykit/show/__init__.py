"""Print one saved run: the verdict, failing tests, flags, the change, the claim and the calls.

examples:
  factorykit show runs/class/ann
  factorykit show runs/trial/codex/t1-insurance/1 --request 3
  factorykit show runs/trial/codex/t1-insurance/1 --analysis > analysis.md
"""

from factorykit.show.command import configure, main

__all__ = ["configure", "main"]
