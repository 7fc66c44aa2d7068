"""What `make` shows. It runs Snakemake with `--logger rich`."""

import re
from pathlib import Path

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()
FLAGS = re.search(r"snakemake --cores 4 (.*)", MAKEFILE)[1].split()
ON_A_TERMINAL = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm", "COLUMNS": "100"}


def test_a_line_for_each_job_above_one_bar_and_then_the_summary(new_project, tiny):
    output = new_project(tiny()).run(*FLAGS, variables=ON_A_TERMINAL)
    plain = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", output)
    assert re.search(r"\d of 10 jobs +[━╸╺ ]+0:\d\d:\d\d", plain)
    assert "Workflow Progress" not in plain  # the plugin's own bars, one for each rule
    # A line that bypassed the logger would follow the bar, on the bar's row.
    assert len(re.findall(r"^Made \S+ in [\d.]+ s$", plain, re.M)) == 9
    assert "reason:" not in plain
    assert re.search(r"Made results/paper.pdf.*Paper: .*icl: \d+ of \d+ claims hold", plain, re.S)


def test_the_plugins_own_bars_do_not_show_while_the_run_starts(new_project, tiny):
    project = new_project(tiny())
    snakefile = project.source("Snakefile")
    slow_start = 'onstart:\n    __import__("time").sleep(1)\n'
    snakefile.write_text(snakefile.read_text().replace("onstart:\n", slow_start))
    output = project.run(*FLAGS, "--until", "sample_pools", variables=ON_A_TERMINAL)
    assert "of 2 jobs" in output
    assert "Workflow Progress" not in output


HALF_PRINTED_LINES = """
import os, sys

def f(x, y):
    for stream in (sys.stdout, sys.stderr):
        print("the start", end="", file=stream)
        os.write(stream.fileno(), b"a line of another job\\n")
        print(" and the end", file=stream)
    print("an unfinished line", end="")
    raise ValueError("no weights")
"""


def test_jobs_print_whole_lines_and_the_log_keeps_an_unfinished_one(new_project, tiny):
    project = new_project(tiny(estimators=[{"name": "a", "function": "a.py:f"}], pool_sizes=[2]))
    (project / "a.py").write_text(HALF_PRINTED_LINES)
    output = project.run(fails=True, cold=True, variables={"PYTHONUNBUFFERED": "1"})
    assert output.splitlines().count("the start and the end") >= 2
    assert "the starta line" not in output
    [log] = project.folder.glob("logs/icl/conditions/**/*.log")
    assert "an unfinished line" in log.read_text()


def test_a_failed_job_shows_its_cause(new_project, tiny):
    project = new_project(tiny(estimators=[{"name": "a", "function": "a.py:f"}], pool_sizes=[2]))
    (project / "a.py").write_text("def f(*_): raise ValueError('no [/weights] here')")
    output = project.run(*FLAGS, fails=True)
    assert re.search(r"Failed evaluate_estimators.*no \[/weights\] here", output, re.S)


def test_plain_snakemake_keeps_its_output(finished):
    assert "localrule evaluate_estimators:" in finished.output
    assert "Finished jobid" in finished.output
