"""The `roundonce` command."""

import signal
import sys

from . import _core


def main() -> int:
    # Python's handler would only note the signal, for after the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
