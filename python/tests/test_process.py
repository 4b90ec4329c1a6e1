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
def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_call():
    # The reductions would outlast the time limit, and the map would reach its last element.
    code = """
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, out = np.ones((1 << 20, 1)), np.zeros((1 << 20, 1 << 10), bool)
        for text, b, to in [
            ("sum(a*b)", np.ones(1 << 22), None),
            ("max(a*b, 1)", np.ones(1 << 22), None),
            ("bool(" + "sin(" * 9 + "a*b" + ")" * 10, np.ones(1 << 10), out),
        ]:
            for threads in 1, 2:
                kernel = ro.compile(text, threads=threads)
                kernel(a[:9], b[:9])
                try:
                    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                    kernel(a, b, out=to)
                except KeyboardInterrupt:
                    print(ro.sum(a[:9]))
        print(out[0, 0], out[-1, -1])
    """
    assert output_of(code) == [*["9.0"] * 6, "True", "False"]
