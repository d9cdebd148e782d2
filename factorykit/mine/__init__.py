"""Make tasks in bulk: one from each usable commit of a repository, or from SWE-bench instances.

The tasks go into this folder. The same command resumes, and leaves earlier tasks as they are.

examples:
  factorykit mine ../project --test pytest --limit 20
  factorykit mine ../project v1.0..v2.0 --test "node --test"
  factorykit mine ../project --instances instances.jsonl --test "pytest {tests}"
"""

from factorykit.mine.command import configure, main

__all__ = ["configure", "main"]
