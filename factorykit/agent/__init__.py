"""A small agent: a proposer suggests read, write and bash calls, and a controller checks them.

It works in DIR, on the request in $FACTORY_REQUEST_FILE or else DIR/TASK.md.

examples:
  factorykit start t1-insurance work
  factorykit agent work --script lesson/scripts/clear.json \\
      --allow "python -m unittest discover -s product"
  factorykit agent work --url http://127.0.0.1:8080/v1 --model my-model --one-shot
"""

from factorykit.agent.command import configure, main

__all__ = ["configure", "main"]
