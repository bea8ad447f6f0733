"""Runs a command, and ends it and all that it started when standard input closes.

That happens when the run ends, and also when it is killed and can clean up nothing itself.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)

    def send(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def watch() -> None:
        os.read(0, 1)
        send(signal.SIGTERM)
        threading.Event().wait(10)
        send(signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    send(signal.SIGKILL)
    os._exit(1 if status else 0)


if __name__ == "__main__":
    main()
