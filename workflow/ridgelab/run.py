"""`WORKFLOW`, the folder of ridgelab's rules. Every `ridgelab init` folder imports it from here."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the workflow inside the package; a checkout holds the package inside the workflow.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parent
