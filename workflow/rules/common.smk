from ridgelab.pipeline.catalog import Catalog, list_results, watch_for_staleness
from ridgelab.pipeline.display import log_what_jobs_print, show_one_bar
from ridgelab.pipeline.launch import launch, refuse_missing_hardware
from ridgelab.pipeline.rules import Stamped
from ridgelab.run import WORKFLOW
from ridgelab.sources import Code
from ridgelab.studies.calls import Call

RUN = launch(workflow, config)
CONFIG = RUN.setup.config  # checked, typed, and with every default filled in

ICL = Catalog(RUN, "icl")
SHIFTS = Catalog(RUN, "shifts")
ATTENTION = Catalog(RUN, "attention")
SOLVERS = Catalog(RUN, "solvers")
POLYNOMIAL = Catalog(RUN, "polynomial")
TRANSFORMER = Catalog(RUN, "transformer")
ALL_STUDIES = [ICL, SHIFTS, ATTENTION, SOLVERS, POLYNOMIAL, TRANSFORMER]
CHOSEN_STUDIES = [each for name in CONFIG.studies for each in ALL_STUDIES if each.study == name]

ENVIRONMENT = str(WORKFLOW.parent / "envs" / "ridgelab.yaml")

# Every rule calls one function through step.py, and `snakemake -np` prints the whole command. A
# rule's named inputs are read, and passed to the function under those names.
STEP = "{params.command} --threads {threads} --log {log:q}"


def call(function, **arguments):
    """The command of a rule that makes files with fixed names from others."""
    return Stamped(RUN, Call(function, arguments)).command


def draw(plot, **options):
    """The command that draws `plot(**tables, **options)` in the project's theme."""
    return call("plots.theme:render", plot=Code(plot), options=options, **dict(CONFIG.figures))
