"""The time left, and how it is shown, on made-up events."""

import io

import pytest

from slicebound.execution.follow import display, events, failures, job_log
from slicebound.execution.follow.events import Expected, Failed, Finished, Scheduled, Started
from slicebound.execution.follow.state import RunState, duration
from slicebound.pipeline import journal


def state_after(*happened):
    state = RunState()
    for event in happened:
        state.apply(event)
    return state


def alike(count, seconds, slots=1):
    jobs = [Expected(str(number), f"job {number}", seconds) for number in range(count)]
    return state_after(*jobs, Scheduled(slots, False, 0, at=0))


def test_a_line_that_is_half_written_is_read_once_it_is_whole():
    first, second = events.Notice("Größe\n"), Finished("a", at=1.5)
    whole = events.encoded(first) + events.encoded(second)
    file = io.BytesIO(whole[:-5])
    assert list(events.read_new(file)) == [first]
    place = file.tell()
    file.write(whole[place:])
    file.seek(place)
    assert list(events.read_new(file)) == [second]


@pytest.mark.parametrize(
    ("jobs", "slots", "best"),
    [
        ([Expected(str(n), "", 10) for n in range(100)], 1, 1000),
        ([Expected(str(n), "", 10) for n in range(100)], 4, 250),
        ([Expected(str(n), "", 10, threads=4) for n in range(100)], 4, 1000),
        ([Expected(str(n), "", 10, inputs=[str(n - 1)]) for n in range(100)], 64, 1000),
        ([], 2, 0),
    ],
)
def test_the_duration_is_that_of_a_schedule_worked_out_by_hand(jobs, slots, best):
    assert duration(jobs, slots) == pytest.approx(best, rel=0.02)


def test_a_slower_machine_soon_corrects_the_forecast():
    state = alike(10, 100)
    assert state.seconds_left(0) == 1000
    for event in (Started("0", "", at=0), Finished("0", at=300)):
        state.apply(event)
    assert state.seconds_left(300) == pytest.approx(9 * 300, rel=0.1)


def test_a_long_job_is_believed_about_itself(tmp_path, monkeypatch):
    log, clock = tmp_path / "job.log", iter([0, 100])
    with job_log.logged(str(log), "job") as console, monkeypatch.context() as patch:
        patch.setattr("time.monotonic", lambda: next(clock))
        job_log.reporter("job", console)(0.2)
    state = alike(1, 5)
    state.apply(Started("0", str(log), at=0))
    assert state.seconds_left(100) == pytest.approx(400, abs=30)


def test_time_in_a_queue_is_no_progress(tmp_path):
    state = alike(4, 100)
    log = tmp_path / "job.log"
    for event in (Scheduled(1, True, 0, at=0), Started("0", str(log), at=0)):
        state.apply(event)
    assert (state.share_begun(), state.seconds_left(90)) == (0, 400)
    log.touch()
    assert state.share_begun() == 0.25


def shown(kind, monkeypatch, jobs=96):
    stream, state = io.StringIO(), alike(jobs, 60)
    monkeypatch.setattr("time.time", lambda: 0)
    screen = kind(stream)
    for number in range(jobs):
        screen.notice("A note\nof two lines.")
        state.apply(Started(str(number), "", at=60 * number))
        state.apply(Finished(str(number), at=60 * number + 60))
        monkeypatch.setattr("time.time", lambda now=60 * number + 60: now)
        screen.update(state)
    screen.clear()
    return stream.getvalue()


def test_a_file_gets_few_lines_however_long_the_run(monkeypatch):
    lines = shown(display.Lines, monkeypatch).split("\n")[:-1]
    assert len(lines) == 10
    assert " 50%  about 48 min left, 48 of 96 jobs done" in lines


def test_a_bar_redraws_one_line_and_wipes_it(monkeypatch):
    *_, bar = shown(display.Bar, monkeypatch, jobs=4).split("\n")
    *_, last, blank, rest = bar.split("\r")
    assert last.startswith("[########################] 99%")
    assert (blank.strip(), rest) == ("", "")
    assert len(blank) >= len(last.rstrip())


def test_jobs_that_fail_alike_are_told_once_and_a_retry_forgets_its_failure():
    state = alike(9, 1)
    for number, cause in enumerate("aaabcdex"):
        state.apply(Failed(str(number), cause))
    state.apply(Started("7", ""))
    assert list(failures.causes(state)) == [
        "job 0 failed: a",
        "  So did 2 other jobs.",
        "job 3 failed: b",
        "job 4 failed: c",
        "2 more jobs failed for other reasons.",
    ]


def test_an_unforeseen_error_comes_with_its_line(tmp_path):
    log = tmp_path / "job.log"
    with pytest.raises(SystemExit), job_log.logged(str(log), "job"):
        {}["key"]
    assert job_log.cause_in(log).startswith("KeyError('key'), at line ")
    assert job_log.cause_in(log).endswith("test_progress.py")
    assert job_log.cause_in(tmp_path / "none.log") == ""


@pytest.mark.parametrize(
    ("kills", "on_cluster", "cause"),
    [
        (8, False, "memory ran out."),
        (7, False, "it was ended by SIGKILL."),
        (8, True, "it was ended by SIGKILL."),
    ],
)
def test_memory_is_blamed_only_if_it_ran_out(tmp_path, monkeypatch, kills, on_cluster, cause):
    monkeypatch.setattr(journal, "MEMORY_COUNTS", counts := tmp_path / "vmstat")
    counts.write_text("pgfault 1\noom_kill 7\n")
    record = journal.Journal(tmp_path / journal.FOLDER / "run.jsonl", "log", {})
    task = journal.Task("rule", "output", "")
    record.scheduled([task], 1, on_cluster)
    record.started(task)
    counts.write_text(f"pgfault 2\noom_kill {kills}\n")
    record.failed(task, "CalledProcessError: died with <Signals.SIGKILL: 9>", [])
    assert journal.read_all(tmp_path)[0].state.failed == {"output": cause}
