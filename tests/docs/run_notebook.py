"""Run a notebook in the current folder, on a kernel of this Python that listens on no port, and save it there."""

import sys

import nbformat
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

notebook = nbformat.read(sys.argv[1], as_version=4)
kernel = AsyncKernelManager(kernel_name="python3", transport="ipc", ip="kernel")
NotebookClient(notebook, kernel, timeout=None).execute(cleanup_kc=True)
nbformat.write(notebook, "executed.ipynb")
