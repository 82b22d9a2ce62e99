"""The `halk` command."""

import signal
import sys

from halk import _halk


def main() -> int:
    # Python's handler only sets a flag, which the command would not look at until it had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # -P keeps files in the working folder from being imported in place of the package.
    return _halk.run([sys.executable, "-P", "-m", "halk"], ["halk", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
