import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "guides" / "plugins.md"


def install_manuals_plugin(folder, *entry_points):
    """Lay out a package as pip would, with these entry points. Its module `my_explainers` is the manual's example."""
    (info := folder / "my_explainers-1.0.dist-info").mkdir(parents=True)
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (folder / "my_explainers.py").write_text(example)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-explainers\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("\n".join(["[saliency_ops.explainers]", *entry_points]))
