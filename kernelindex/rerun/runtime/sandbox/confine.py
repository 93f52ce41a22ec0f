"""Put this process under Landlock. As a program: confine.py POLICY_FILE COMMAND...

It runs before any other module may be imported, so it needs only the standard library.
"""

import ctypes
import json
import os
import stat
import struct
import sys
from pathlib import Path

# Rights, as in <linux/landlock.h>.
_EXECUTE, WRITE_FILE, _READ_FILE, LIST = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES, TRUNCATE = 1 << 6 | 1 << 11, 1 << 14
READ = _EXECUTE | _READ_FILE | LIST
_ALL = (1 << 15) - 1
READ_WRITE = _ALL & ~_MAKE_DEVICES
_FILE_RIGHTS = _EXECUTE | WRITE_FILE | _READ_FILE | TRUNCATE
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 1 << 0 | 1 << 1
# The versions of Landlock's ABI that brought these.
RENAME_ABI, TRUNCATE_ABI, SCOPE_ABI = 2, 3, 6

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 22, 2, 38
_CAPABILITY_VERSION_3 = 0x20080522


def _call(function: str, *arguments: int | bytes) -> int:
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def kernel_abi() -> int:
    """0 where the kernel has no Landlock, or a container forbids it."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(abi: int, rules: list[tuple[str, int]]) -> None:
    """Leave this thread, and what it starts, only these rights under these paths."""
    handled = _ALL if abi >= TRUNCATE_ABI else _ALL & ~TRUNCATE
    scopes = _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS if abi >= SCOPE_ABI else 0
    attributes = struct.pack("QQQ", handled, 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        try:
            opened = os.open(path, os.O_PATH)
        except OSError:  # what is not there needs no right
            continue
        applicable = handled if stat.S_ISDIR(os.fstat(opened).st_mode) else handled & _FILE_RIGHTS
        rule = struct.pack("=Qi", rights & applicable, opened)
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        # A rule belongs to an inode, and /proc makes new ones for what nobody holds open.
        if not path.startswith("/proc/"):
            os.close(opened)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _main(policy_file: str, *command: str) -> None:
    policy = json.loads(Path(policy_file).read_bytes())
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    restrict(policy["abi"], policy["rules"])
    _call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
    code = bytes.fromhex(policy["seccomp"])
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0)
    os.execv(command[0], command)


if __name__ == "__main__":
    _main(*sys.argv[1:])
