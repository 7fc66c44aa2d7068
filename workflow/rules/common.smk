# What the rules of every study share.
#
# Each job's rule inherits from `step` in base.smk, and its `params` name the function that it
# calls. The rule's named inputs are read from disk, and passed to the function under those names.
# Snakemake does not let a rule inherit `localrule`, so each quick rule states that itself.
#
# A condition is one job of an experiment, and its result is kept in results/<study>/conditions.
# A claim is a prediction of theory that a study checks. A stamp is a file of outputs' checksums.
# In a path, {name} tells a rule's jobs apart: D8_M64 is 8 dimensions and 64 tasks. {key} is the
# job's cache key, a hash of its code, arguments and input files (see ridgelab/pipeline/rules.py).

from ridgelab.paper.captions import CaptionData
from ridgelab.pipeline.catalog import Catalog, LeftOvers
from ridgelab.pipeline.display import list_results, log_what_jobs_print, show_one_bar
from ridgelab.pipeline.launch import launch, refuse_missing_hardware
from ridgelab.pipeline.paper import options_of
from ridgelab.pipeline.rules import SingleJob, finish_rules
from ridgelab.studies import STUDIES
from ridgelab.studies.calls import Call

RUN = launch(workflow, config)
CONFIG = RUN.setup.config  # checked, typed, and with every default filled in
CATALOGS = {name: Catalog(RUN, name) for name in STUDIES}  # what each study's rules make
CHOSEN = [CATALOGS[name] for name in CONFIG.studies]  # the studies of `all` and of the paper
CAPTION_DATA = CaptionData(
    RUN.workflow.on_disk("results/claims.csv").parent, options_of(CONFIG, STUDIES)
)


module BASE:
    snakefile:
        "base.smk"


def call(function, **arguments):
    """Give the params of a rule that makes files with fixed names from other tables."""
    return SingleJob(RUN, Call(function, arguments)).call(function)


def draw(plot, **options):
    """Give the params of a rule that draws `plot(**tables, **options)` in the project's theme."""
    arguments = {"options": options, **dict(CONFIG.figures)}
    job = SingleJob(RUN, Call(plot, arguments, wrapper="plots.theme:render"))
    return job.call(plot) | {"data": CAPTION_DATA}  # which the figure's caption reads in a report
