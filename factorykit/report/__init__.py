"""Add saved runs up: verdicts, pass rates with intervals, costs and paired comparisons.

It runs nothing. The exit code is 1 if a record is damaged, or a run has no place in the roster.

examples:
  factorykit report runs/class --csv runs.csv
  factorykit report runs/class --roster roster.csv --gradebook marks.csv --feedback feedback
  factorykit report runs/trial --html report.html
"""

from factorykit.report.command import configure, main

__all__ = ["configure", "main"]
