"""The manual's links lead somewhere, and its examples run."""

import math
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, TINY_IRIS, config, run_here

from slicebound.cli import main

PAGES = [*ROOT.glob("*.md"), ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_pages_that_code_and_configs_name():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("bench/*.py"), *ROOT.glob("config/*.yaml")]
    named = {page for file in files for page in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.slow
def test_the_readme(tmp_path):
    """Every command after `make`, in a folder that stands for the clone."""
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/activate").write_text(f'PATH="{Path(sys.executable).parent}:$PATH"')
    _, *examples = blocks("README.md", "sh")
    printed = subprocess.check_output(["sh", "-ec", "".join(examples)], cwd=tmp_path, text=True)
    assert (tmp_path / "my-study/results/loaves/bound_vs_d.png").exists()
    assert "The certificate is confirmed" in printed


@pytest.mark.slow
def test_the_sampler_and_the_estimator(project, monkeypatch):
    sampler, estimator, encoding = blocks("docs/extending.md", "python")
    exec(encoding)
    (project / "clouds.py").write_text(sampler)
    (project / "estimators.py").write_text(estimator)
    settings = yaml.safe_load("".join(blocks("docs/extending.md", "yaml")[1:]))
    information = run_here(config(TINY_IRIS | settings), monkeypatch)["information"]
    # A Gaussian fit to 32 runs in 14 dimensions overfits, and its control must show that.
    own = information[information["estimator"] == "gaussian"]
    assert len(own) == 16
    assert own["flag"].str.contains("spurious").any()


@pytest.mark.slow
def test_what_certify_prints(tmp_path, monkeypatch, capsys):
    """The words only, since the figures depend on scikit-learn's version."""

    def words(text):
        return " ".join(re.sub(r"\d[\d,.]*", "0", text).split())

    monkeypatch.chdir(tmp_path)
    for code in blocks("docs/certify.md", "python"):
        if "to_csv" in code:
            exec(code, {})
    _, *examples = "".join(blocks("docs/certify.md", "console")).split("$ slicebound ")
    assert examples
    for example in examples:
        command, shown = example.split("\n", 1)
        assert main(shlex.split(command)) == 0
        printed = words(capsys.readouterr().out)
        for part in shown.split("..."):
            assert words(part) in printed


def test_the_python_example(capsys):
    exec(blocks("docs/trust.md", "python")[-1])
    value, stderr, bound = map(float, capsys.readouterr().out.split())
    assert abs(value - math.log(2) / 2) < 4 * stderr
    assert bound == pytest.approx((math.sqrt(0.005) + 0.1) / 2)
