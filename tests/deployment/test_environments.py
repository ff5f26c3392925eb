"""The conda environments keep up with pyproject.toml."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
import yaml
from deployment.projects import CHECKOUT

# Snakemake lends itself to the scripts that it starts, and only it uses pygments.
NOT_IN_JOBS = ("snakemake", "pygments")
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
REQUIRED = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["transformers"]


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_an_environment_lists_what_the_package_needs(name):
    on_conda = {"matplotlib": "matplotlib-base", "seaborn": "seaborn-base", "torch": "pytorch-cpu"}
    needed = [f"python {PROJECT['requires-python']}"]
    # conda-forge's CUDA builds do not solve on a machine without a driver, and its
    # peft and sentence-transformers are too old for this transformers.
    from_pip = dict.fromkeys(["peft", "sentence-transformers", *["torch"] * (name == "cuda")])
    for library, _, version in (requirement.partition(">=") for requirement in REQUIRED):
        if library in from_pip:
            from_pip[library] = f"{library} >={version}"
        elif library not in NOT_IN_JOBS:
            needed.append(f"{on_conda.get(library, library)} >={version}")
    needed += ["pip", {"pip": [*from_pip.values()]}]
    environment = yaml.safe_load((CHECKOUT / "envs" / f"{name}.yaml").read_text())
    assert sorted(environment["dependencies"], key=str) == sorted(needed, key=str)


def test_the_package_needs_all_that_it_imports():
    files = [*(CHECKOUT / "src").rglob("*.py"), *(CHECKOUT / "scripts").glob("*.py")]
    statement = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*( as \w+)?$)", re.M)
    found = (match for file in files for match in statement.finditer(file.read_text()))
    imported = {match[1] or match[2] for match in found} - sys.stdlib_module_names
    # The last two come with pydantic and with transformers.
    imported -= {"slicebound", "pydantic_core", "huggingface_hub"}
    declared = {requirement.partition(">=")[0] for requirement in REQUIRED}
    owners = packages_distributions()
    assert "torch" in imported
    assert [name for name in imported if not declared & set(map(str.lower, owners[name]))] == []
