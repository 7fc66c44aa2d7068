from pathlib import Path

# Jobs get the config as it was when the run began, and must not read the file again.
if workflow.is_main_process:

    configfile: str(Path(workflow.snakefile).parent / "config.yaml")


include: "workflow/Snakefile"


workflow.default_target = workflow.default_target or rules.all.rule.name

# Your own rules go here.
