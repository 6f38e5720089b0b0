"""Real processes: killed, interrupted, and at work on one job together."""

import json
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pytest

FEWLABEL = [sys.executable, "-m", "fewlabel"]
FORKING = Path(__file__).with_name("forking.py")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and signals")


def fewlabel(*arguments):
    return subprocess.run([*FEWLABEL, *arguments], check=True, capture_output=True, text=True).stdout


def scenario(name):
    done = subprocess.run([sys.executable, FORKING, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_letters_end_with_a_certificate(user, shared):
    data = pd.read_csv(shared("data/letter.csv"))
    truth = data.pop("letter")
    data.to_csv("letter.csv", index=False)
    while user("ask", "letter.csv", "-n", "800", "--budget", "2000") and len(todo := pd.read_csv("todo.csv")):
        todo.assign(label=truth[todo["row"]].to_numpy()).to_csv("todo.csv", index=False)
        user("answer", "letter.csv", "todo.csv")
    assert "at most 5% of them are wrong" in fewlabel("export", "letter.csv", "-o", "out.csv")
    out = pd.read_csv("out.csv")
    certified = out["label_source"] == "certified"
    assert certified.sum() > 5000
    assert (out["label"] != truth)[certified].mean() <= 0.05
    assert out[data.columns].equals(data)


def test_a_hundred_kills_during_answer_lose_no_confirmed_answer(user):
    user.write("data.csv", user.rows(500))
    counts = scenario("kills")
    assert counts["killed"] == 100
    assert counts["before saving"] > 0
    assert counts["after confirming"] > 0


def test_processes_that_start_and_answer_one_job_at_once_lose_nothing(user):
    user.write("data.csv", user.rows(600))
    assert scenario("crowd") == [0] * 12
    assert user.answers() == {row["id"]: user.truth(row) for row in user.rows(60)}


def test_people_who_ask_at_once_get_different_rows(user):
    user.write("data.csv", user.rows(600))
    assert scenario("askers") == [0] * 6
    rows = [row["row"] for person in range(6) for row in user.read(f"asked{person}.csv")]
    assert len(set(rows)) == len(rows) == 60


def test_help_status_and_the_list_of_classes_import_no_heavy_library(user):
    user.tell({0: "ham"})
    for arguments, allowed in (
        (["--help"], set()),
        *(([name, "data.csv"], {"numpy"}) for name in ("status", "classes")),
    ):
        done = subprocess.run([sys.executable, "-X", "importtime", *FEWLABEL[1:], *arguments], capture_output=True)
        imported = set(re.findall(r"\| +(\w+)", done.stderr.decode()))
        assert done.returncode == 0
        assert imported & {"numpy", "pandas", "pyarrow", "scipy", "sklearn", "numba", "rich"} == allowed


@pytest.mark.parametrize("command", ["label data.csv", "demo --browser"])
def test_the_page_is_served_until_ctrl_c(user, command):
    arguments = [*FEWLABEL, *command.split(), "--no-browser", "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://127\S+", line)))
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as page:
                assert b"fewlabel" in page.read()
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stdout.read()
    assert server.returncode in (0, 130)


def test_ctrl_c_stops_a_simulation_cleanly_and_keeps_its_cache_until_a_run_ends(user, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    user.write("data.csv", [row | {"kind": user.truth(row)} for row in user.rows(900)])
    status, message = scenario("interrupt")
    assert (status, message.strip()) == (130, "Stopped. No confirmed answer is lost.")
    assert len(list(Path("cache/fewlabel").iterdir())) == 1
    user("simulate", "data.csv", "--truth", "kind", "--max-error", "none", "--batch-size", 300)
    assert not list(Path("cache/fewlabel").iterdir())
