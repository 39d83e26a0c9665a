#!python
"""The wheel's `lifc`. The command itself lies in the package, near the libraries it needs."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("lifc")
# An editable installation spreads the package over two folders.
for folder in package and package.submodule_search_locations or []:
    if os.path.isfile(command := os.path.join(folder, "lifc")):
        os.environ.setdefault("LIFC_PYTHON", sys.executable)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(command, sys.argv)
print(f"error: the package lifc of {sys.executable} lacks its command", file=sys.stderr)
print("  help: take a checkout off PYTHONPATH, or install lifc again", file=sys.stderr)
sys.exit(2)
