"""The entry point of a command that was sent through the Ray Jobs API."""

import sys
from contextlib import redirect_stdout
from io import StringIO

from saliency_ops.flows.cli import main
from saliency_ops.tasks.pool.submission import RESULT

if __name__ == "__main__":
    with redirect_stdout(StringIO()) as results:
        status = main()
    for line in results.getvalue().splitlines():
        print(RESULT + line)
    sys.exit(status)
