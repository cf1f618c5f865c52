"""Ctrl-C, even in the middle of a long factorisation."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MESSAGE = "\nInterrupted. Finished trials are kept: run the same command again to resume."
STATUS = 130
_PATIENCE_SECONDS = 2


@contextmanager
def promptly() -> Iterator[None]:
    """Raise KeyboardInterrupt as usual, but end the process if compiled code holds it up.

    Python runs a signal's handler only between bytecodes, and one LAPACK call can take minutes.
    Ending abruptly is safe, since every file is written whole and then renamed.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    handled = threading.Event()

    def handle(*_: object) -> None:
        handled.set()
        raise KeyboardInterrupt

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    threading.Thread(target=_watch, args=(reader, handled), daemon=True).start()
    previous = signal.set_wakeup_fd(writer.fileno())
    signal.signal(signal.SIGINT, handle)
    try:
        yield
    except Exception:
        # An interrupted import can surface as any error.
        if handled.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.set_wakeup_fd(previous)
        writer.close()


def _watch(signals: socket.socket, handled: threading.Event) -> None:
    with signals:
        while number := signals.recv(1):
            if number[0] == signal.SIGINT and not handled.wait(_PATIENCE_SECONDS):
                print(MESSAGE, file=sys.stderr, flush=True)
                os._exit(STATUS)
