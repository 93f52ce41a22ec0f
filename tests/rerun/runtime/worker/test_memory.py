"""Sharing a GPU's memory, against a simulated caching allocator."""

from types import SimpleNamespace

import torch

from kernelindex.rerun.runtime.worker.timers import SharedMemory

GIB = 1 << 30


class Allocator:
    """Serves as both torch and torch.cuda."""

    uint8 = None
    OutOfMemoryError = MemoryError

    def __init__(self, reserved, free=80 * GIB):
        self.cuda, self.reserved, self.free = self, reserved, free

    def memory_reserved(self):
        return self.reserved

    def get_device_properties(self, index):
        return SimpleNamespace(total_memory=80 * GIB)

    def empty_cache(self):
        self.reserved = GIB  # what is in use

    def empty(self, size, dtype, device):
        if size > self.free:
            raise MemoryError
        self.reserved += size


def test_a_large_cache_is_empty_between_calls_and_full_during_them():
    allocator = Allocator(30 * GIB)
    memory = SharedMemory(allocator)
    for _ in range(3):
        memory.give_back()
        assert allocator.reserved == GIB
        memory.take_back()
        assert allocator.reserved == 30 * GIB


def test_a_small_cache_is_kept():
    allocator = Allocator(4 * GIB)
    memory = SharedMemory(allocator)
    memory.give_back()
    memory.take_back()
    assert allocator.reserved == 4 * GIB


def test_a_call_is_still_tried_where_the_cache_cannot_be_refilled():
    allocator = Allocator(30 * GIB, free=GIB)
    memory = SharedMemory(allocator)
    memory.give_back()
    memory.take_back()
    assert allocator.reserved < 2 * GIB


def test_torch_has_the_names_that_are_simulated():
    names = ("memory_reserved", "get_device_properties", "empty_cache", "OutOfMemoryError")
    assert all(hasattr(torch.cuda, name) for name in names)
