"""Where the workflow is. The Snakefile of every `ridgelab init` folder imports this."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the workflow inside the package; a checkout holds the package inside the workflow.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parent
