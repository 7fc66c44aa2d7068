"""The jobs of the study of shifts. Each rule in `rules/shifts.smk` has a function here."""

from ridgelab import names
from ridgelab.studies import cost
from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.entries import Distribution
from ridgelab.studies.shifts.config import Shifts


def conditions(setup: Setup) -> list[Call]:
    """List the jobs that score the estimators: one for each distribution."""
    return [_condition(setup, each) for each in setup.config.section(Shifts).distributions]


def summary(setup: Setup) -> Call:
    shifts = setup.config.section(Shifts)
    distributions = [
        {"name": each.name, "built_in": each.built_in, "options": each.all_options}
        for each in shifts.distributions
    ]
    arguments = {
        "conditions": conditions(setup),
        "dim": shifts.setting.dim,
        "distributions": distributions,
        "estimators": [{"name": e.name, "built_in": e.built_in} for e in shifts.estimators],
    }
    return Call("studies.shifts.summary:summarise", arguments)


def _condition(setup: Setup, distribution: Distribution) -> Call:
    config, shifts = setup.config, setup.config.section(Shifts)
    setting = dict(shifts.setting)
    user_models = sum(entry.replicates for entry in shifts.estimators if entry.code)
    # The built-in estimators finish on the CPU in less time than a GPU takes to start.
    device = (
        "cpu" if config.device == config.backend == "auto" and not user_models else setup.device
    )
    size = shifts.setting.points * shifts.setting.dim
    work = cost.estimate(
        shifts.setting, shifts.prompts, shifts.estimators, distribution=distribution
    )
    fields = {**setting, "distribution": distribution.name}
    return Call(
        "studies.shifts.condition:evaluate_condition",
        {
            "setting": setting,
            "distribution": distribution.for_job(distribution.files("shifts", **setting)),
            "prompts": shifts.prompts,
            "estimators": [
                e.for_job(e.files_of_replicates("shifts", **fields)) for e in shifts.estimators
            ],
            "seed": config.seed,
            "backend": config.backend,
        },
        name=names.for_path(distribution.name),
        device=device,
        cpu_fallback=setup.allows_cpu_fallback and user_models > 0,
        mem_mb=cost.LIBRARIES_MB[device] + size // 10 + 2000 * bool(user_models),
        minutes=10 + 60 * user_models + work.minutes(device, threads=1),
    )
