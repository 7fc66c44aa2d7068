"""What `make` shows. It runs Snakemake with `--logger rich`."""

import re
from pathlib import Path

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()
FLAGS = re.search(r"snakemake --cores 4 (.*)", MAKEFILE)[1].split()
ON_A_TERMINAL = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm", "COLUMNS": "100"}
ERASE_LINE = "\x1b[2K"


def test_a_line_for_each_job_above_one_bar_and_then_the_summary(new_project, tiny):
    output = new_project(tiny()).run(*FLAGS, variables=ON_A_TERMINAL)
    plain = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", output)
    assert re.search(r"\d of 10 jobs +[━╸╺ ]+0:\d\d:\d\d", plain)
    assert "Workflow Progress" not in plain  # the plugin's own bars, one for each rule
    # A job's line must come through the logger, which first clears the bar from the cursor's row.
    assert output.count(f"{ERASE_LINE}Made ") == plain.count("Made ") == 9
    assert "reason:" not in plain
    assert re.search(r"Made results/paper.pdf.*Paper: .*icl: \d+ of \d+ claims hold", plain, re.S)


def test_a_failed_job_shows_its_cause(new_project, tiny):
    project = new_project(tiny(estimators=[{"name": "a", "function": "a.py:f"}], pool_sizes=[2]))
    (project / "a.py").write_text("def f(*_): raise ValueError('no [/weights] here')")
    output = project.run(*FLAGS, fails=True)
    assert re.search(r"Failed evaluate_estimators.*no \[/weights\] here", output, re.S)


def test_plain_snakemake_keeps_its_output(finished):
    assert "localrule evaluate_estimators:" in finished.output
    assert "Finished jobid" in finished.output
