"""Long calls let other threads run, show progress, and stop on Ctrl-C."""

import _thread
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import halk
from halk import _notices

rng = np.random.default_rng(0)
X, y = rng.normal(size=(400_000, 4)), rng.normal(size=400_000)
SLOW = {"method": "halk", "block": 1, "budget": 0, "max_atoms": 48}
CALLS = {
    "fit": lambda: halk.Network(progress=True, **SLOW).fit(X, y),
    "compare": lambda: halk.Network(progress=True, **SLOW).compare(X, y),
    "sklearn": lambda: halk.sklearn.Regressor(verbose=True, **SLOW).fit(X, y),
}


@pytest.mark.parametrize("name", CALLS)
def test_another_thread_sees_the_progress_and_interrupts_the_call(name, monkeypatch):
    lines, begun = [], threading.Event()

    class Terminal:
        def write(self, text):
            lines.extend(text.split("\r")[1:])
            begun.set()

        def flush(self):
            pass

    # With no forced switches, the other thread runs only if the call lets go of the interpreter.
    interval = sys.getswitchinterval()
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(_notices, "_QUIET_SECONDS", 0)
    thread = threading.Thread(target=lambda: begun.wait(60) and _thread.interrupt_main())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setswitchinterval(1000)
    try:
        thread.start()
        with pytest.raises(KeyboardInterrupt):
            CALLS[name]()
    finally:
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, handler)
        thread.join()
    *drawn, wiped, _ = lines
    done, _, total = drawn[-1].replace(",", "").split()[1:4]
    assert 0 < int(done) < int(total) / 2
    assert wiped.isspace()


def test_nothing_is_drawn_into_a_log(capsys, monkeypatch):
    monkeypatch.setattr(_notices, "_QUIET_SECONDS", 0)
    halk.Network(**SLOW).fit(X[:10_000], y[:10_000])
    assert capsys.readouterr().err == ""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_the_command_stops_on_ctrl_c():
    arguments = [sys.executable, "-m", "halk", "fit", "-", "--target=y"]

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(arguments, stdin=subprocess.PIPE, preexec_fn=as_in_a_terminal) as process:
        # More than a pipe holds, so the command is reading once this returns.
        process.stdin.write(b"x,y\n" + b"1.5,2.5\n" * 50_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
