"""`ast.unparse` for a task on Python 3.8, which lacks it. The kit's own Python does the work."""

from __future__ import annotations

import ast
import subprocess

SERVER = """
import ast, sys
names = dict(vars(ast), Ellipsis=..., inf=float("inf"))
names.update(Index=lambda value: value, ExtSlice=lambda dims: ast.Tuple(dims, ast.Load()))
for line in sys.stdin:
    try:
        print(ascii(ast.unparse(ast.fix_missing_locations(eval(eval(line), names)))), flush=True)
    except Exception:
        print(flush=True)  # which is a SyntaxError for the one who asked
"""


def provide(python: str) -> None:
    if hasattr(ast, "unparse"):
        return
    pipe = subprocess.PIPE
    server = subprocess.Popen([python, "-I", "-c", SERVER], stdin=pipe, stdout=pipe, text=True)
    known: dict[str, str] = {}

    def unparse(node: ast.AST) -> str:
        assert server.stdin and server.stdout
        if (dump := ast.dump(node)) not in known:
            print(ascii(dump), file=server.stdin, flush=True)
            known[dump] = ast.literal_eval(server.stdout.readline())
        return known[dump]

    vars(ast)["unparse"] = unparse
