"""The GPU timer against a simulated device, which shows its logic and nothing about real ones."""

import time
from types import SimpleNamespace

import pytest
import torch

from kernelindex.rerun.runtime.worker import timers
from kernelindex.rerun.runtime.worker.serve import describe_gpu
from kernelindex.rerun.runtime.worker.timers import (
    MIB,
    CpuTimer,
    GpuTimer,
    gpu_flush_bytes,
    kernel_span,
)


class Device:
    """Streams run behind the host. Serves as both torch.cuda and the flush buffer."""

    nbytes = 256 * MIB

    def __init__(self):
        self.host = 0.0
        self.busy_until = {"current": 0.0, "other": 0.0}
        self.is_cold = False

    def launch(self, seconds, stream="current"):
        self.host += 5e-6
        self.busy_until[stream] = max(self.host, self.busy_until[stream]) + seconds

    def zero_(self):
        self.launch(100e-6)
        self.is_cold = True

    def _sleep(self, cycles):
        self.launch(cycles / 2e9)

    def synchronize(self):
        self.host = max(self.host, *self.busy_until.values())

    def current_stream(self):
        return "current"

    def Event(self, enable_timing):
        event = SimpleNamespace()
        event.record = lambda stream: setattr(event, "at", max(self.host, self.busy_until[stream]))

        def elapsed_time(end):
            assert self.host >= end.at, "the event has not happened yet"
            return (end.at - event.at) * 1e3

        event.elapsed_time = elapsed_time
        return event


@pytest.fixture
def device(monkeypatch):
    simulated = Device()
    monkeypatch.setattr(timers, "perf_counter", lambda: simulated.host)
    return simulated


def reading(device, call, timer, cold=True, take=lambda result: None):
    gpu_timer = GpuTimer(device, device)
    device.launch(1.0)  # drawing the inputs
    gpu_timer.ready(timer, cold)
    return gpu_timer.time(call, take)


@pytest.mark.parametrize("cold", [True, False])
@pytest.mark.parametrize(("timer", "seconds"), [("events", 20e-6), ("host", 25e-6)])
def test_neither_the_inputs_nor_the_flush_are_timed(device, timer, seconds, cold):
    assert reading(device, lambda: device.launch(20e-6), timer, cold)["seconds"] == pytest.approx(
        seconds
    )
    assert device.is_cold == cold


@pytest.mark.parametrize("cold", [True, False])
def test_a_launch_that_outlasts_the_flush_is_not_timed_by_events(device, cold):
    def through_python():
        device.host += 300e-6
        device.launch(20e-6)

    assert reading(device, through_python, "events", cold)["seconds"] == pytest.approx(20e-6)


@pytest.mark.parametrize(("stream", "missed"), [("current", 0), ("other", 1e-3)])
def test_the_host_clock_sees_what_the_events_miss(device, stream, missed):
    seen = reading(device, lambda: device.launch(1e-3, stream), "host")
    assert seen["seconds"] - seen["stream_seconds"] == pytest.approx(missed, abs=1e-9)


def test_the_output_is_taken_before_other_streams_are_waited_for(device):
    taken_at = []
    reading(
        device,
        lambda: device.launch(1e-3, "other"),
        "events",
        take=lambda result: taken_at.append(device.host),
    )
    assert taken_at[0] < device.busy_until["other"]


@pytest.mark.parametrize(
    ("l2", "rocm", "flush"), [(50, False, 256), (200, False, 400), (0, False, 256), (4, True, 512)]
)
def test_the_flush_is_larger_than_every_cache(l2, rocm, flush):
    assert gpu_flush_bytes(l2 * MIB, rocm) == flush * MIB


def test_a_profile_spans_the_calls_own_kernels():
    from torch.autograd.profiler_util import FunctionEvent

    def event(name, start, end, device=torch.autograd.DeviceType.CUDA):
        return FunctionEvent(0, name, 0, start, end, stack=[], device_type=device)

    launch = event("cudaLaunchKernel", 0, 2000, torch.autograd.DeviceType.CPU)
    events = [
        launch,
        event("spin_kernel(long)", 5, 1000),
        event("a", 1001, 1010),
        event("b", 1012, 1021),
    ]
    assert kernel_span(events) == pytest.approx(20e-6)


@pytest.mark.parametrize(("worked", "seconds"), [(0.002, 0.004), (0.009, 0.009)])
def test_waiting_for_a_core_is_left_out_unless_the_call_held_it(monkeypatch, worked, seconds):
    timer = CpuTimer()
    monkeypatch.setattr(timers, "perf_counter", iter([0, 0.010]).__next__)
    monkeypatch.setattr(timers, "process_time", iter([0, worked]).__next__)
    monkeypatch.setattr(timer, "_waited", iter([0, 0.006]).__next__)
    assert timer.time(lambda: None, lambda result: None)["seconds"] == pytest.approx(seconds)


def test_sleeping_counts():
    assert CpuTimer().time(lambda: time.sleep(0.02), lambda result: None)["seconds"] > 0.01


def test_a_rocm_device_is_told_from_a_cuda_one():
    properties = SimpleNamespace(
        name="a GPU", major=9, minor=0, multi_processor_count=104, total_memory=64 << 30,
        gcnArchName="gfx90a:sramecc+:xnack-", pci_domain_id=0, pci_bus_id=0xC1, pci_device_id=0,
    )  # fmt: skip
    assert describe_gpu(properties, rocm=False)["arch"] == "sm_90"
    rocm = describe_gpu(properties, rocm=True)
    assert (rocm["arch"], rocm["pci_address"], rocm["uuid"]) == ("gfx90a", "0000:c1:00.0", None)
