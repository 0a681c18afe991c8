"""Running a notebook so that the result depends on nothing but its cells."""

import os
from base64 import b64decode, b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

from notebooks.images import compact

FOLDER = Path(__file__).parent
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
_INLINE = "module://matplotlib_inline.backend_inline"


def executed(path: Path) -> nbformat.NotebookNode:
    """The notebook with new outputs from a new kernel. An error in a cell is raised."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as scratch:
        # The kernel opens no port, and ignores the user's IPython profile and plot backend.
        NotebookClient(
            notebook,
            kernel_name="python3",
            config=Config(KernelManager={"transport": "ipc", "ip": f"{scratch}/kernel"}),
            resources={"metadata": {"path": path.parent}},
            coalesce_streams=True,
            extra_arguments=["--matplotlib=inline"],
        ).execute(env=os.environ | {"IPYTHONDIR": scratch, "MPLBACKEND": _INLINE})
    notebook.metadata = {"language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {}
        if cell.cell_type == "code":
            # Standard error has the progress bars, which appear only on a slow machine.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for data in (output.get("data", {}) for output in cell.outputs):
                if "image/png" in data:
                    data["image/png"] = b64encode(compact(b64decode(data["image/png"]))).decode()
    return notebook
