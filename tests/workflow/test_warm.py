"""A job forked from the warm server is as good as one that starts afresh."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import (
    ROOT,
    TINY_GAUSSIAN,
    TINY_IRIS,
    config,
    in_new_interpreter,
    plan_of,
    snakemake,
    table_bytes,
)

from slicebound.execution.warm import client, jobs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")


@pytest.fixture
def warm(project):
    """Runs some code in a fork, and gives its status and what it printed."""

    def run(code, modules=(), **environment):
        script = project / f"{time.monotonic_ns()}.py"
        script.write_text(code)
        with script.with_suffix(".txt").open("w") as out:
            status = client.run([str(script)], modules, environment, [out.fileno()] * 3)
        return status, script.with_suffix(".txt").read_text()

    client.import_ahead([])
    yield run
    client.stop()


def test_a_job_has_its_own_environment_and_leaves_nothing_behind(warm):
    show = "import json, os; print(os.getenv('MARK'), hasattr(json, 'mark')); json.mark = 1"
    assert warm(show, ["json"], MARK="a") == (0, "a False\n")
    assert warm(show, ["json"]) == (0, "None False\n")
    assert warm("import sys; print('csv' in sys.modules)", ["csv", "no_such"]) == (0, "True\n")


def test_a_job_ends_as_a_process_does(warm):
    assert warm("import atexit; atexit.register(print, 'end'); raise SystemExit(3)") == (3, "end\n")
    assert warm("import os; os.kill(os.getpid(), 9)")[0] == -signal.SIGKILL
    status, printed = warm("1 / 0")
    assert (status, printed.splitlines()[-1]) == (1, "ZeroDivisionError: division by zero")
    assert warm("import subprocess; print(subprocess.call('exit 4', shell=True))") == (0, "4\n")


def test_jobs_do_not_share_unseeded_random_numbers(warm):
    draw = "import numpy; print(numpy.random.random())"
    assert warm(draw, ["numpy.random"]) != warm(draw, ["numpy.random"])


def test_jobs_run_side_by_side(warm):
    wait = "import os, time; open('{}', 'w')\nwhile not os.path.exists('{}'): time.sleep(0.01)"
    other = threading.Thread(target=warm, args=[wait.format("a", "b")])
    other.start()
    assert warm(wait.format("b", "a")) == (0, "")
    other.join()


def test_a_killed_server_fails_its_job_and_takes_no_more(warm):
    assert warm("import os; os.kill(os.getppid(), 9)")[0] == -signal.SIGKILL
    assert warm("")[0] is None


def test_the_switch_turns_it_off(project, monkeypatch):
    monkeypatch.setenv(client.SWITCH, "0")
    client.import_ahead([])
    assert client.run(["missing.py"], [], {}) is None


def test_code_that_changed_since_it_was_imported_is_never_run(project):
    shutil.copytree(ROOT / "src/slicebound", "slicebound", ignore=shutil.ignore_patterns("*.pyc"))
    Path("slicebound/marked.py").write_text("import os; MARK, PID = 1, os.getpid()")
    show = "import os; from slicebound.marked import MARK, PID; print(MARK, PID != os.getpid())"
    Path("show.py").write_text(show)
    driver = """
from pathlib import Path
from slicebound.execution.warm import client
client.import_ahead([])
client.run(["show.py"], ["slicebound.marked"], {})
Path("slicebound/marked.py").write_text("import os; MARK, PID = 2, os.getpid()")
client.run(["show.py"], ["slicebound.marked"], {})
"""
    environment = os.environ | {"PYTHONPATH": str(project), "PYTHONDONTWRITEBYTECODE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", driver], env=environment, text=True)
    assert printed.splitlines() == ["1 True", "2 False"]


@pytest.mark.slow
def test_the_numbers_are_those_of_jobs_that_start_afresh(project):
    raw = config(TINY_IRIS, estimators=["crossfit", {"name": "mine", "indices": 1, "epochs": 3}])
    for switch in "01":
        snakemake(project / switch, raw, env=os.environ | {client.SWITCH: switch})
    assert table_bytes("0/results/e") == table_bytes("1/results/e")


def test_the_server_loads_the_compiler_only_if_kernels_are_on(project):
    code = ""
    for kernels in (False, True):
        plan = plan_of({"experiments": {"e": TINY_IRIS}, "kernels": kernels})
        names = ", ".join([jobs.RUNNER, *jobs.imported_ahead(plan.jobs.values()), jobs.PUBLISHER])
        code += f"import sys, {names}; print('llvmlite' in sys.modules)\n"
    assert in_new_interpreter(code) == "False\nTrue\n"


def test_a_job_that_draws_loads_no_statistics_even_by_way_of_the_server(project):
    plan = plan_of(config(TINY_GAUSSIAN))
    job = plan.jobs[plan.experiments["e"].figures]
    code = (
        f"import sys, {', '.join(jobs.imported_ahead([job]))}\n"
        "from slicebound.execution import jobs, runner\n"
        f"runner.import_for_good(jobs.Job({job.recipe!r}, {job.modules!r}))\n"
        "import slicebound.figures.catalog\n"
        "print('scipy.stats' in sys.modules)"
    )
    assert in_new_interpreter(code) == "False\n"
