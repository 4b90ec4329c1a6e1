"""Threads, `fork` and signals."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's processes")


def output_of(code):
    code = "import os, numpy as np, roundonce as ro\n" + textwrap.dedent(code)
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).split()


def test_one_kernel_from_eight_threads():
    kernel = ro.compile("a*t + 1", threads=2)

    def work(t):
        for dtype in ["f4", "f8", "i4"] * 3:
            a = np.arange(10**t // 20, dtype=dtype)
            assert_same(kernel(a, t), a * t + 1)
        return t

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == list(range(8))


def test_no_thread_count_shows():
    x = np.arange(4_096_000, dtype="f4") - 2047999.5
    default = ro.get_num_threads()
    try:
        for threads in 1, 2, 7:
            ro.set_num_threads(threads)
            assert_same(ro.sum(x), np.float32(0))
    finally:
        assert ro.set_num_threads(None) == 7
    assert ro.get_num_threads() == default


@on_linux
def test_the_default_thread_count_follows_the_affinity():
    one = min(os.sched_getaffinity(0))
    assert output_of(f"os.sched_setaffinity(0, [{one}]); print(ro.get_num_threads())") == ["1"]


@on_linux
def test_a_forked_child_finishes():
    code = """
        a = np.ones(1 << 22)
        ro.evaluate("a + 1", threads=2)
        if os.fork():
            print(os.wait()[1])
        else:
            print(ro.evaluate("sum(a + 1)", threads=2), ro.evaluate("a + 1", threads=2)[-1])
    """
    assert output_of(code) == ["8388608.0", "2.0", "0"]


@on_linux
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("form", ["sum({})", "max({}, 1)", "bool({})"])
def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_call(form, threads):
    # The call would outlast the time limit, so only the signal can end it.
    text = form.format("sin(sin(a*b))")
    code = f"""
        import signal, threading
        a, b = np.ones((1 << 20, 1), "f4"), np.ones(1 << 10, "f4")
        kernel = ro.compile("{text}", threads={threads}, backend="reference")
        kernel(a[:9], b[:9])
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            kernel(a, b)
        except KeyboardInterrupt:
            print("stopped", ro.sum(b))
    """
    assert output_of(code) == ["stopped", "1024.0"]
