from pathlib import Path

# Jobs on a cluster get the config as it was at submission, and must not read the file again.
if not workflow.remote_exec:

    configfile: str(Path(workflow.basedir) / "config.yaml")


include: "workflow/Snakefile"


workflow.default_target = "all"  # an included file cannot set this
