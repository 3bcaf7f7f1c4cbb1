"""The `ebmc` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command has its own way with Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["ebmc", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
