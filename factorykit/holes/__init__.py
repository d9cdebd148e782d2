"""Find wrong code that a suite accepts, the input that shows it, and the test to add.

It grades small mistakes made in the reference. For each that the suite accepts, and for each
accepted run that you name, it looks for an input on which the reference gives something else.
With --write it adds the tests that are safe to add, and pins the task.

examples:
  factorykit holes t1-insurance
  factorykit holes t1-insurance runs/class --seconds 10
  factorykit holes t1-insurance --write
"""

from factorykit.holes.command import configure, main

__all__ = ["configure", "main"]
