"""Put an agent through tasks, and keep everything. The same command resumes.

examples:
  factorykit run lesson/experiment.json --out runs/demo
  factorykit run --agent codex --model gpt-5 --repeat 3 --out runs/codex
  factorykit run --agent 'my-agent --prompt {request}' t1-insurance --out runs/mine
  factorykit run experiment.json --out runs/skills --dry-run
"""

from factorykit.run.command import configure, main

__all__ = ["configure", "main"]
