"""Give the factory's verdict for folders, zips or patches, each kept under its own name.

examples:
  factorykit grade hw1 --each submissions.zip --out runs/hw1
  factorykit grade t1-insurance handed-in/* --out runs/class
  factorykit grade t1-insurance work --whole --out runs/first
  factorykit grade --predictions predictions.jsonl --out runs/model
"""

from factorykit.grade.command import configure, main

__all__ = ["configure", "main"]
