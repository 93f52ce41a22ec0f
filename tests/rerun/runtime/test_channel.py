import socket
import struct
import time

import pytest

from kernelindex.rerun.runtime.channel import Channel


@pytest.fixture
def ends():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield Channel(ours), Channel(theirs)


def test_a_message_and_its_bytes_arrive(ends):
    ends[0].send({"shape": [2, 3]}, b"\x00\x80")
    assert ends[1].receive() == ({"shape": [2, 3]}, b"\x00\x80")


@pytest.mark.parametrize("text", [b"[1]", b"\x80\x04K\x01.", b"[" * 5000])
def test_anything_but_a_json_object_is_refused(ends, text):
    ends[0].connection.sendall(struct.pack("!IQ", len(text), 0) + text)
    with pytest.raises(ValueError):
        ends[1].receive()


def test_an_endless_message_is_refused_unread(ends):
    ends[0].connection.sendall(struct.pack("!IQ", 2, 1 << 50))
    with pytest.raises(ValueError, match="too long"):
        ends[1].receive()


def test_silence_and_a_closed_end_are_told_apart(ends):
    with pytest.raises(TimeoutError):
        ends[1].receive(time.monotonic() + 0.01)
    ends[0].connection.close()
    with pytest.raises(EOFError):
        ends[1].receive(time.monotonic() + 30)
