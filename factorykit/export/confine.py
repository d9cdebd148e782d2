"""Give up rights inside the grading container, then become a command. It runs as `python -c`.

    user UID COMMAND...     as that user, for good
    hide FOLDER COMMAND...  unable to read that folder's files, or to reach into other processes

Containers forbid the namespaces that bubblewrap needs, so `hide` uses Linux's Landlock.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

NO_NEW_PRIVILEGES, MEMORY_BYTES = 38, 4 << 30
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
READ_FILE, MOVE = 1 << 2, 1 << 13  # under any rule set, moving files is forbidden unless granted


def call(function: str, *arguments: int | bytes | None) -> int:
    wide = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    if (result := getattr(ctypes.CDLL(None, use_errno=True), function)(*wide)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def become(user: int) -> None:
    import resource

    with suppress(ValueError):  # a lower limit stays
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    # Tests may open /dev/stderr. The report's pipe stays root's, so /proc gives no way to it.
    with suppress(OSError):
        os.fchown(2, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def hide(folder: Path) -> None:
    """Landlock can only grant, so grant everything beside the way down to the folder."""
    rules = call("syscall", CREATE_RULESET, struct.pack("=Q", READ_FILE | MOVE), 8, 0)
    for step in [folder, *folder.parents][:-1]:
        for path in step.parent.iterdir():
            if path != step and not path.is_symlink():
                rights = READ_FILE | MOVE if path.is_dir() else READ_FILE
                rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
                call("syscall", ADD_RULE, rules, 1, rule, 0)
    call("syscall", RESTRICT_SELF, rules, 0)


def main(how: str, subject: str, *command: str) -> None:
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    become(int(subject)) if how == "user" else hide(Path(subject).resolve())
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
