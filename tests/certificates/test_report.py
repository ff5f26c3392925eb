"""report.html says what its certificate says, and `check` holds it to that."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from certified import FOLDER, HOLDOUT, forge, probe_here, record, run, table
from support import config, run_here

import slicebound
from slicebound.certificates import folder
from slicebound.certificates.report import edition, page
from slicebound.certificates.report.plots import Axis
from slicebound.cli import main
from slicebound.errors import InputError

RELEASED = Path(__file__).parent / "version_1"
HOSTILE = ("<script>alert(1)</script>", 'a" onload="x', "שלום 12", "\u202eevil", "long" * 500)
ALL_CLAIMS = ("--per-class", "--by", "site", "--versus", "old")

pytestmark = pytest.mark.usefixtures("project")


def scored(names=("ham", "spam"), rows=600, every=20):
    """`new` errs on one row in `every`, and `old` on one in 7. Nothing is random."""
    names, at = np.array(names), np.arange(rows)
    y = at // 3 % len(names)
    new, old = (names[(y + (at % one == 0) * (1 + at % 3)) % len(names)] for one in (every, 7))
    return pd.DataFrame({"y": names[y], "new": new, "old": old, "site": at % 11 // 6})


def classes(count):
    return scored([f"card_payment_issue_{at}" for at in range(count)], 12 * count + 600)


def certify(frame, *flags, out="c", data="rows.csv"):
    frame.to_csv(data, index=False)
    main(["certify", str(data), "--target=y", "--prediction=new", "--out", out, *flags])
    return opened(out)


def moved():
    certify(scored())
    scored(rows=900).to_csv("fresh.csv", index=False)
    main(["transfer", "c", "--unlabeled=fresh.csv", "--prediction=old", "--out=m"])
    return opened("m")


def opened(place):
    return BeautifulSoup(Path(place, "report.html").read_text(encoding="utf-8"), "html.parser")


def texts(soup, selector):
    return [one.get_text() for one in soup.select(selector)]


def edit(place, old, new):
    """As a forger would, with the hash made right."""
    path = Path(place, "report.html")
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    forge(place, files=record(place)["files"] | {"report.html": folder.file_sha256(path)})


def test_each_limit_is_stated_on_its_safe_side_and_drawn_in_its_place():
    soup, claims = certify(scored(), *ALL_CLAIMS), record("c")["claims"]
    assert len(soup.select("data")) == len(claims) == 8
    for shown, claim in zip(soup.select("data"), claims, strict=True):
        assert claim["side"].replace("_", " ") in shown.parent.get_text()
        slack = float(shown.get_text().rstrip("% points")) / 100 - claim["value"]
        assert 0 <= (slack if claim["side"] == "at_most" else -slack) < 1e-4
    for row, claim in zip(soup.select("table.plot > tr"), claims[1:], strict=True):
        first, *_, last = (float(one.rstrip("%")) / 100 for one in texts(row.parent, ".axis text"))
        for place, key in ((row.line["x1"], "value"), (row.circle["cx"], "measured")):
            drawn = first + (last - first) * float(place.rstrip("%")) / 100
            assert drawn == pytest.approx(claim[key], abs=1e-3 * (last - first))
    counts = pd.crosstab(scored()["y"], scored()["new"]).to_numpy().ravel()
    assert texts(soup, ".matrix td[class]") == [*map(str, counts)]
    assert "Best constant prediction: 50.00%" in texts(soup, ".bars span")
    assert (soup.h1.get_text(), soup.select(".flag, .warning")) == ("Certificate", [])


@pytest.mark.parametrize("values", [[0, 0], [0, 1], [1, 0.99995], [-1, 0, 1], [0, 3e-7], [1, 1]])
def test_an_axis_holds_its_values(values):
    axis = Axis.around(values, "%")
    assert 2 <= len(axis.ticks) <= 6
    assert all(0 <= float(axis.at(value).rstrip("%")) <= 100 for value in values)


def test_flags_and_warnings_come_before_the_claim():
    frame = scored(every=1)
    frame.loc[0, "new"] = None
    soup = certify(frame)
    assert soup.title.get_text() == soup.h1.get_text() == "Do not quote this certificate"
    flag, warning, _ = texts(soup, ".flag, .warning, .claim")
    assert "vacuous" in flag
    assert "1 of the 600 values in 'new' are missing" in warning
    assert "Guaranteed" not in soup.get_text()
    slicebound.check("c", "rows.csv")


def test_names_stay_text():
    soup = certify(scored(HOSTILE).rename(columns={"site": "<i>"}), "--per-class", "--by", "<i>")
    assert not soup.select("script, i, [onload], [src], [href]")
    assert "\u202e" not in str(soup)
    assert {*HOSTILE[:3], "\\u202eevil"} < {*texts(soup, ".matrix bdi")}
    assert HOSTILE[2] in texts(soup, "table.plot bdi")
    assert max(map(len, soup.body.get_text(" ").split())) <= 200


def test_many_classes_take_bounded_room(monkeypatch):
    soup = certify(classes(500), "--per-class")
    assert len(soup.select("data")) == 1001
    assert Path("c/report.html").stat().st_size < 500_000
    cells = sum(path["d"].count("M") for path in soup.select(".map path"))
    assert cells == len(classes(500).groupby(["y", "new"]))
    monkeypatch.setattr(page, "MOST_CLAIMS", 30)
    soup = certify(classes(77), "--per-class")
    recalls = sorted(one["value"] for one in record("c")["claims"] if one["quantity"] == "recall")
    shown = [float(one.rstrip("%")) / 100 for one in texts(soup.select_one("table.plot"), "data")]
    assert shown == pytest.approx(recalls[:30], abs=1e-4)
    assert "The other 47 are in certificate.json" in soup.get_text()


def test_the_workflows_page_warns_and_its_command_runs(monkeypatch, capsys):
    name = "-my 'rows' $(x).csv"
    visits = table(40).loc[np.arange(400) // 10].reset_index(drop=True)
    visits["mass"] += np.arange(400) % 7 / 100
    visits.assign(visit=np.arange(400)).to_csv(name, index=False)
    run(monkeypatch, {"path": str(Path(name).absolute())})
    soup = opened(FOLDER)
    assert soup.h1.get_text() == "Certificate with warnings"
    warnings = slicebound.check(FOLDER, name).warnings
    assert len(soup.select(".warning")) > len(warnings) > 0
    assert all(one in " ".join(texts(soup, ".warning")) for one in warnings)
    assert str(Path.cwd()) not in str(soup) + json.dumps(record())
    assert main(shlex.split(soup.pre.get_text().replace("FOLDER", str(FOLDER)))[1:]) == 0


def test_the_page_tells_of_merged_inputs_and_of_code_that_must_run(monkeypatch):
    y = np.arange(300) % 2
    np.savez("rows.npz", x=np.random.default_rng(0).random((300, 3)) + 3 * y[:, None], y=y)
    Path("coarse.py").write_text("def make():\n    return lambda x: (x > 2) * 1.0\n")
    data = {"name": "arrays", "path": "rows.npz", "sampling": "all"}
    features = {"name": "custom", "factory": "coarse.py:make"}
    probe_here(monkeypatch)
    run_here(config(HOLDOUT, data=data, features=features, train={"epochs": 40}), monkeypatch)
    soup = opened(FOLDER)
    assert "300 of 300 rows come out of the front end the same" in " ".join(texts(soup, ".warning"))
    assert soup.pre.get_text() == "slicebound check FOLDER --data rows.npz --run-code"
    slicebound.check(FOLDER, "rows.npz", run_code=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("error rate is at most", "error rate is far below"),
        ("50.00%", "90.00%"),
        ("</style>", "ul { display: none }</style>"),
        ('name="edition" content="1"', 'name="edition" content="0"'),
        ('name="edition" content="1"', 'name="edition" content="2"'),
    ],
)
def test_an_edited_page_fails_though_its_hash_matches(old, new):
    certify(scored())
    edit("c", old, new)
    with pytest.raises(InputError, match=r"report\.html"):
        slicebound.check("c", "rows.csv")
    forge("c", files={})
    with pytest.raises(InputError, match=r"report\.html"):
        slicebound.check("c", "rows.csv")


def test_a_later_release_confirms_the_limits_of_a_page_that_it_words_otherwise(monkeypatch):
    limit = certify(scored()).data.get_text()
    monkeypatch.setattr(edition, "EDITION", 2)
    monkeypatch.setattr("slicebound.certificates.statement.confidence", lambda _: "Very likely")
    (warning,) = slicebound.check("c", "rows.csv").warnings
    assert "the rest of it could not be compared" in warning
    edit("c", limit, "0.01%")
    with pytest.raises(InputError, match="it was edited"):
        slicebound.check("c", "rows.csv")


def test_a_transfer_answers_for_both_pages_and_for_the_conditions_that_it_inherits():
    assert moved().pre.get_text() == "slicebound check FOLDER --data DATA --unlabeled UNLABELED"
    slicebound.check("m", "rows.csv", unlabeled="fresh.csv")
    shutil.copytree("m", "other")
    inherited = record("m")["first_trusted"]
    edit("other", inherited[0], "It always holds.")
    forge("other", first_trusted=["It always holds.", *inherited[1:]])
    with pytest.raises(InputError, match="conditions"):
        slicebound.check("other", "rows.csv", unlabeled="fresh.csv")
    edit("m/first", "50.00%", "90.00%")
    forge("m", files={name: folder.file_sha256(Path("m", name)) for name in record("m")["files"]})
    with pytest.raises(InputError, match=r"first.report\.html"):
        slicebound.check("m", "rows.csv", unlabeled="fresh.csv")


def test_the_wording_changes_only_with_the_edition():
    """If this fails, `check` would refuse the pages that users have: raise `EDITION`."""
    numbers = np.arange(300) % 17
    regression = pd.DataFrame({"y": numbers, "new": numbers + numbers % 3 / 4, "old": 8})
    certify(regression, "--error-scale=2", "--versus=old", out="r")
    assert "%" not in "".join(texts(opened("r"), "data, .plot"))
    certify(scored(), *ALL_CLAIMS, out="all")
    certify(scored(every=1), out="vacuous")
    certify(classes(12), out="map")
    moved()
    places = [*map(Path, ("r", "all", "vacuous", "map", "m")), *sorted(RELEASED.glob("[ho]*/"))]
    pages = "".join(page.page(folder.read(one).certificate, 1, False) for one in places)
    digest = hashlib.sha256(pages.encode()).hexdigest()[:16]
    assert (edition.EDITION, digest) == (1, "a80a32aa10aead7d")


@pytest.fixture
def browser(tmp_path):
    """Runs Chromium on a file, and returns what it prints."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is missing.")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    command = [program, "--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    command += [f"--disable-{one}" for one in quiet]
    command += ["--no-sandbox"] * (sys.platform == "linux" and os.geteuid() == 0)

    def visit(file, *flags):
        typed = [*command, *flags, Path(file).resolve().as_uri()]
        return subprocess.run(typed, capture_output=True, check=True, text=True, timeout=120).stdout

    return visit


MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const box = one => one.getBoundingClientRect(), root = page.documentElement;
    return {
      overflow: root.scrollWidth - root.clientWidth,
      claim: box(page.querySelector(".claim")).bottom,
      dots: [...page.querySelectorAll("circle")].filter(dot => box(dot).width > 0
        && box(dot).left >= 0 && box(dot).right <= root.clientWidth).length,
      bars: [...page.querySelectorAll(".bars rect")].map(bar => box(bar).width),
      matrix: box(page.querySelector(".matrix, .map")).height,
    };
  }))</script>"""


@pytest.mark.slow
@pytest.mark.parametrize("names", [2, 77, HOSTILE], ids=["2", "77", "hostile"])
def test_a_browser_lays_it_out_on_any_screen_and_prints_it(browser, names):
    certify(scored(names) if names is HOSTILE else classes(names), *ALL_CLAIMS)
    fields = record("c")
    frames = (f'<iframe src="c/report.html" width="{width}"></iframe>' for width in (340, 1200))
    Path("screens.html").write_text(MEASURE + "".join(frames))
    dom = browser("screens.html", "--allow-file-access-from-files", "--dump-dom")
    narrow, wide = json.loads(BeautifulSoup(dom, "html.parser").body.get_text())
    for screen in (narrow, wide):
        assert (screen["overflow"], screen["dots"]) == (0, len(fields["claims"]) - 1)
        assert screen["claim"] < 600
        assert screen["matrix"] > 80
        _, limit, baseline = screen["bars"]
        assert limit / baseline == pytest.approx(fields["value"] / fields["baseline"], abs=0.005)
    browser("c/report.html", f"--print-to-pdf={Path('printed.pdf').resolve()}")
    sheets = Path("printed.pdf").read_bytes().count(b"/Type /Page\n")
    assert 1 < sheets <= 4 + len(fields["claims"]) // 15
