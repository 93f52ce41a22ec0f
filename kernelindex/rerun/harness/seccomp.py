"""A seccomp filter for what Landlock leaves open: sockets, key rings and shared memory."""

import errno
import os
import platform
import socket
import struct

# The AUDIT_ARCH value of each machine, in the order of the columns below.
MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_SYSCALLS = {
    "socket": (41, 198),
    "socketpair": (53, 199),
    "connect": (42, 203),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "truncate": (76, 45),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmat": (30, 196),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
}
# io_uring and openat2 would get round the checks of arguments below.
_ABSENT = (
    "io_uring_setup", "openat2", "add_key", "request_key", "keyctl", "shmat", "msgsnd", "msgrcv",
)  # fmt: skip

_LOAD, _AND, _JUMP_EQUAL, _JUMP_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_X32_BIT = 0x40000000
_SOCKET_TYPE_MASK = 0xF

_Instruction = tuple[int, int, int, int]  # code, steps skipped if true and if false, operand
_ALLOW: _Instruction = (_RETURN, 0, 0, 0x7FFF0000)


def program(*, guard_truncation: bool) -> bytes:
    """The filter as classic BPF. `guard_truncation` is for a Landlock that does not."""
    # The CUDA driver makes Unix sockets when it starts, so they can be made but not connected.
    # A datagram socket needs no connection to send.
    unix_stream = [
        *_argument(0), (_JUMP_EQUAL, 0, 4, socket.AF_UNIX),
        *_argument(1, _SOCKET_TYPE_MASK),
        (_JUMP_EQUAL, 2, 0, socket.SOCK_STREAM), (_JUMP_EQUAL, 1, 0, socket.SOCK_SEQPACKET),
        _fail(errno.EACCES), _ALLOW,
    ]  # fmt: skip
    # Landlock checks nothing for the access mode 3, which asks neither to read nor to write.
    modes = [os.O_ACCMODE, os.O_ACCMODE | os.O_TRUNC, *([os.O_TRUNC] * guard_truncation)]
    rules = {
        **{name: [_fail(errno.ENOSYS)] for name in _ABSENT},
        "socket": unix_stream,
        "socketpair": unix_stream,
        "connect": [_fail(errno.ENOENT)],  # what the driver sees where no MPS server runs
        "open": _refuse_flags(1, modes),
        "openat": _refuse_flags(2, modes),
        "truncate": [_fail(errno.EACCES) if guard_truncation else _ALLOW],
    }
    machine = platform.machine()
    code = [
        # Another calling convention has other numbers.
        (_LOAD, 0, 0, _ARCH), (_JUMP_EQUAL, 1, 0, MACHINES[machine]), _fail(errno.ENOSYS),
        (_LOAD, 0, 0, _NUMBER), (_JUMP_AT_LEAST, 0, 1, _X32_BIT), _fail(errno.ENOSYS),
    ]  # fmt: skip
    for name, rule in rules.items():
        if (number := _SYSCALLS[name][list(MACHINES).index(machine)]) is not None:
            code += [(_JUMP_EQUAL, 0, len(rule), number), *rule]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in (*code, _ALLOW))


def _fail(error: int) -> _Instruction:
    return _RETURN, 0, 0, 0x00050000 | error


def _argument(position: int, mask: int | None = None) -> list[_Instruction]:
    load = (_LOAD, 0, 0, _ARGUMENTS + 8 * position)
    return [load] if mask is None else [load, (_AND, 0, 0, mask)]


def _refuse_flags(position: int, refused: list[int]) -> list[_Instruction]:
    tests = [(_JUMP_EQUAL, len(refused) - at, 0, flags) for at, flags in enumerate(refused)]
    return [*_argument(position, os.O_ACCMODE | os.O_TRUNC), *tests, _ALLOW, _fail(errno.EACCES)]
