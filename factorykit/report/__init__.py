"""Add saved runs up: verdicts, pass rates with intervals, costs and paired comparisons.

It reads records only. The exit code is 1 if a record is damaged.

examples:
  factorykit report runs/class --csv marks.csv
  factorykit report runs/trial --html report.html
"""

from factorykit.report.command import configure, main

__all__ = ["configure", "main"]
