"""A user's estimator is never scored stale, and never scored again without cause."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import ridgelab

SETTING = {"dim": 2, "points": 3, "noise_variance": 0.25}
X, Y = ridgelab.sample_prompts(**SETTING, prompts=64)
SCORED = {"evaluate_on_distribution": 1, "summarise_shifts": 1}
# Every model here predicts a constant, which `constant_of` recovers from its error.
FROM_FILE = """
def load(condition, pool):
    [path] = condition.inputs
    constant = float((path / "w.txt" if path.is_dir() else path).read_text())
    return lambda x, y: constant + 0 * y
"""
NET = "class Net:\n    def __call__(self, x, y):\n        return {} + 0 * y\n"
UNPICKLE = """
import pickle

def load(condition, pool):
    return pickle.loads(condition.inputs[0].read_bytes())
"""
PICKLED_NET = "cnet\nNet\n)\x81.".encode("latin-1")  # as `pickle.dumps(net.Net())` gives


def config(*estimators, distributions=("gaussian",), **others):
    shifts = {"setting": SETTING, "prompts": 64, "distributions": list(distributions)}
    return {"studies": ["shifts"], "shifts": shifts | {"estimators": list(estimators)}, **others}


def entry(name="mine", file="mine.py", **keys):
    return {"name": name, "function": f"{file}:load", **keys}


def write(project, files):
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def score(project, *flags, **options):
    return project.jobs_in(project.run("summarise_shifts", *flags, **options))


def constant_of(project, name="mine"):
    table = project.table("shifts/mse_vs_k").query("distribution == 'gaussian'")
    mse = table.mse[table.estimator == name].mean()
    [constant] = [c for c in range(10) if (c - Y).square().mean() == pytest.approx(mse, rel=1e-5)]
    return constant


@pytest.mark.parametrize(
    ("given", "output", "written"),
    [
        ("made/w.txt", '"made/{name}.txt"', "{output}"),
        ("made/w.txt", 'directory("made")', "{output}/w.txt"),
        ("made", '"made/w.txt"', "{output}"),
    ],
    ids=["a file", "a file in a rule's folder", "a folder with a rule's file"],
)
def test_an_input_that_a_rule_makes_is_made_first_and_again(new_project, given, output, written):
    mine = entry(inputs=[given])
    project = new_project(config(mine, custom={"constant": 3}))
    rule = f"""
rule make_model:
    output: {output}
    params: constant=config["custom"]["constant"]
    shell: "mkdir -p made; echo {{params.constant}} > {written}"
"""
    write(project, {"mine.py": FROM_FILE, "Snakefile": (project / "Snakefile").read_text() + rule})
    assert score(project) == SCORED | {"make_model": 1}
    assert constant_of(project) == 3
    assert project.pending("summarise_shifts") == {}

    project.configure(config(mine, custom={"constant": 5}))
    assert score(project) == SCORED | {"make_model": 1}
    assert constant_of(project) == 5

    # With the scores gone, as in a clone, only the tables' stamp can tell that this is new.
    shutil.rmtree(project / "results/shifts/conditions")
    (project / "made/w.txt").write_text("7\n")
    os.utime(project / "made/w.txt", (0, 0))
    assert score(project) == SCORED
    assert constant_of(project) == 7


def test_code_in_a_package_is_watched_but_not_its_comments_or_unused_files(new_project, tmp_path):
    project, package = new_project(config(entry(), "averaging")), tmp_path / "src/mypkg"
    factory = "from mypkg.net import Net\n\nload = lambda condition, pool: Net()\n"
    write(project, {"mine.py": factory, package / "net.py": NET.format(3)})
    installed = {"variables": {"PYTHONPATH": str(package.parent)}, "cold": True}
    score(project, **installed)
    [stamp] = project.folder.glob("results/shifts/stamp/*")
    assert re.findall(r"^# package \w+ (.*)", stamp.read_text(), re.M) == ["mypkg/net.py"]
    if shutil.which("sha256sum"):
        subprocess.run(["sha256sum", "--check", "--strict", stamp], cwd=stamp.parent, check=True)

    write(project, {package / "net.py": f"# a comment\n{NET.format(3)}", package / "b.py": ""})
    assert score(project, "--dry-run", **installed) == {}
    write(project, {tmp_path / "other/mypkg/net.py": NET.format(9)})
    other_checkout = installed | {"variables": {"PYTHONPATH": str(tmp_path / "other")}}
    assert score(project, "--dry-run", **other_checkout) == SCORED
    write(project, {package / "net.py": NET.format(4)})
    assert score(project, **installed) == SCORED
    assert constant_of(project) == 4


def test_imports_from_another_working_folder_or_a_temporary_one_rerun_nothing(new_project):
    project = new_project(config(entry()))
    factory = """
import contextlib, pathlib, sys, tempfile
sys.path.insert(0, "")
with contextlib.chdir("repo"):
    from net import Net
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    pathlib.Path("generated.py").touch()
    import generated
load = lambda condition, pool: Net()
"""
    write(project, {"mine.py": factory, "repo/net.py": NET.format(3)})
    score(project)
    assert project.pending("summarise_shifts") == {}
    write(project, {"repo/net.py": "class"})
    assert "net.py, line 1" in project.run("summarise_shifts", fails=True)


def test_pickled_models_run_the_code_of_their_own_folders_and_are_rescored_alone(new_project):
    entries = [entry(name, f"{name}/mine.py", inputs=[f"{name}/model.pickle"]) for name in "ab"]
    own = {"name": "own", "function": "c/prompts.py:draw"}
    project = new_project(config(entries[0], "averaging", entries[1]))
    for name, constant in {"a": 3, "b": 4}.items():
        files = {"mine.py": UNPICKLE, "net.py": NET.format(constant), "model.pickle": PICKLED_NET}
        write(project, {f"{name}/{file}": content for file, content in files.items()})
    score(project)
    assert [constant_of(project, name) for name in "ab"] == [3, 4]
    assert list(project.table("shifts/mse_vs_k").estimator.unique()) == ["a", "averaging", "b"]

    write(project, {"b/net.py": NET.format(5)})
    assert score(project) == SCORED
    assert [constant_of(project, name) for name in "ab"] == [3, 5]

    # A distribution shares the estimator's job, and has a `net.py` too.
    draw = "def draw(generator, *shape):\n    x = generator.normal(size=shape)\n"
    draw += "    return x, 0 * x[..., 0]\n"
    write(project, {"c/prompts.py": f"import net\n{draw}", "c/net.py": NET.format(9)})
    project.configure(config(entries[0], distributions=[own]))
    score(project)
    assert set(project.table("shifts/mse_vs_k").mse) == {3**2}


@pytest.mark.parametrize("edited", ["mine.py", "net.py"])
def test_a_file_of_the_same_size_and_time_does_not_run_from_its_old_pyc(new_project, edited):
    project = new_project(config(entry()))
    factory = "import net\n\nload = lambda condition, pool: lambda x, y: net.Net()(x, y) + 1\n"
    write(project, {"mine.py": factory, "net.py": NET.format(1)})
    subprocess.run([sys.executable, "-m", "py_compile", project / edited], check=True)
    for constant in (2, 3):  # against a .pyc of Python's own, and then against one of a job's
        before = (project / edited).stat()
        text = (project / edited).read_text().replace(f" {constant - 1}", f" {constant}")
        (project / edited).write_text(text)
        os.utime(project / edited, ns=(before.st_atime_ns, before.st_mtime_ns))
        score(project, variables={"PYTHONDONTWRITEBYTECODE": ""})
        assert constant_of(project) == constant + 1


@pytest.mark.parametrize("as_json", [False, True])
def test_options_reach_the_factory_as_they_are_written(new_project, as_json):
    expected = {"table": {2: 9, None: [0.001, "1e-3"], "$file": "x"}, "commit": "1234e56"}
    expected |= {"same": 1234e56, "order": {"b": 1, "a": 2}}
    text = """{table: {2: 9, null: [1e-3, '1e-3'], "$file": x}, commit: "1234e56", same: 1234e56,
        order: {b: 1, a: 2}}"""
    if as_json:
        del expected["table"]
        text = json.dumps(expected)
    project = new_project({})
    factory = "def load(condition, pool, **options):\n    print('GOT', options)\n"
    factory += "    return lambda x, y: 0 * y\n"
    settings = json.dumps(config(entry(options="OPTIONS"))).replace('"OPTIONS"', text)
    write(project, {"mine.py": factory, "config.yaml": settings})
    assert f"GOT {expected}" in project.run("summarise_shifts")


def test_a_file_that_only_an_earlier_config_made_is_refused(new_project, tiny):
    project = new_project(tiny() | {"paper": {"sections": ["mine.typ"]}})
    for name, reader in {
        "figures/mse_vs_noise.pdf": 'plot("mse_vs_noise")',
        "figures/polynomial_table_cars.png": 'image("figures/polynomial_table_cars.png")',
        "results/shifts/training.csv": 'rows("shifts", "training")',
    }.items():
        write(project, {name: "old", "mine.typ": f"#{reader}"})
        assert f"{name} is asked for, but config." in project.run("paper", fails=True)
        assert (project / name).exists()

    rule = '\nrule my_own:\n    output: "results/shifts/{name}ing.csv"\n    shell: ">{output}"\n'
    write(project, {"Snakefile": (project / "Snakefile").read_text() + rule})
    (project / name).unlink()
    assert project.pending("paper")["my_own"] == 1
