"""Give up rights by Linux's Landlock, then run a command: online|offline RULE... -- COMMAND...

A rule is r, w or h, then a path to read, write or hide. This runs as `python -c`, before every
test process, so it imports nothing of ours and little else.
"""

import ctypes
import os
import struct
import sys

LIBC = ctypes.CDLL(None, use_errno=True)
ADOPT_ORPHANS, NO_NEW_PRIVILEGES = 36, 38
CAPABILITIES_VERSION = 0x20080522
SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ = 9, 13, 15, 25
IGNORE = 1

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_FOLDER = 1, 2, 4, 8
TRUNCATE, DEVICE_CONTROL, UNIX_SOCKET = 1 << 14, 1 << 15, 1 << 16
FILES = (1 << 17) - 1 - DEVICE_CONTROL
FOR_ONE_FILE = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | UNIX_SOCKET
GRANTS = {"r": EXECUTE | READ_FILE | READ_FOLDER, "w": FILES, "h": 0}
NETWORK = 0b1111  # listening and sending, by TCP and by UDP
SCOPES = 0b11  # abstract Unix sockets and signals, of processes outside


def call(function: str, *arguments: object) -> int:
    wide = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result = int(getattr(LIBC, function)(*wide))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def create(rights: list[int]) -> int:
    """A rule set that takes away these rights over files, the network and other processes."""
    return call("syscall", CREATE_RULESET, struct.pack("=QQQ", *rights), 24, 0)


def known(wanted: list[int]) -> list[int]:
    """Those of the rights that this kernel knows. It refuses a rule set that names another."""
    rights = [0, 0, 0]
    for kind, bits in enumerate(wanted):
        for bit in range(bits.bit_length()):
            more = [*rights[:kind], rights[kind] | bits & 1 << bit, *rights[kind + 1 :]]
            try:
                os.close(create(more))
            except OSError:
                continue
            rights = more
    return rights


def grant(ruleset: int, path: str, rights: int, rules: dict[str, int]) -> None:
    """Landlock can only grant. So of a folder that holds a stricter path, grant the rest."""
    if not rights or not os.path.exists(path):
        return
    below = [rules[at] for at in rules if at.startswith(os.path.join(path, ""))]
    whole = rights if os.path.isdir(path) else rights & FOR_ONE_FILE
    for allowed in below:
        whole &= allowed | READ_FOLDER  # Python imports nothing from a folder that it cannot list
    place = os.open(path, os.O_PATH)
    call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", whole, place), 0)
    os.close(place)
    if below and whole != rights and os.access(path, os.R_OK):
        for entry in os.scandir(path):
            if entry.path not in rules and not entry.is_symlink():
                grant(ruleset, entry.path, rights, rules)


def confine(is_online: bool, lines: list[str]) -> None:
    taken = known([FILES, 0 if is_online else NETWORK, SCOPES])
    ruleset = create(taken)
    rules = {os.path.realpath(line[1:]): GRANTS[line[0]] & taken[0] for line in lines}
    for path, rights in rules.items():
        grant(ruleset, path, rights, rules)
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", RESTRICT_SELF, ruleset, 0)
    # Root keeps its number, and none of its powers.
    call("capset", struct.pack("=Ii", CAPABILITIES_VERSION, 0), bytes(24))


def stay_behind() -> None:
    """Return in a child. This process adopts its daemons, and ends them when the child ends."""
    call("prctl", ADOPT_ORPHANS, 1, 0, 0, 0)
    if not (child := os.fork()):
        return
    LIBC.signal(SIGTERM, ctypes.c_long(IGNORE))  # the child gets its own, and may need a moment
    while (ended := os.wait())[0] != child:
        pass
    while orphans := children():
        for orphan in orphans:
            os.kill(orphan, SIGKILL)
            os.waitpid(orphan, 0)
    status = os.waitstatus_to_exitcode(ended[1])
    os._exit(status if status >= 0 else 128 - status)


def children() -> list[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
            return [*map(int, listing.read().split())]
    except OSError:  # a kernel can be built without that file
        return []


def main(reach: str, *words: str) -> None:
    end = words.index("--")
    command = words[end + 1 :]
    try:
        stay_behind()
        confine(reach == "online", list(words[:end]))
    except OSError as error:
        sys.exit(f"this kernel refuses Landlock: {error}")
    for number in (SIGPIPE, SIGXFSZ):  # Python ignores these; its heirs must not
        LIBC.signal(number, None)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
