"""`fewlabel label --label-studio` from no labels to a certificate. Known labels stand in for the person."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_blobs

from fewlabel.job.job import Job
from fewlabel.loop.events import Answered

FEWLABEL = Path(sys.executable).with_name("fewlabel")
CLASSES = ["NA", "007", "=cost $5"]


def test_a_job_outlives_restarts_of_both_sides_and_its_token(server, token, tmp_path, monkeypatch, request):
    X, codes = make_blobs(1_500, 4, centers=3, random_state=1)
    data, log = tmp_path / "blobs.csv", tmp_path / "output.txt"
    pd.DataFrame(X.round(3), columns=list("abcd")).to_csv(data, index=False)
    options = ["--classes", ",".join(CLASSES), "--max-error", "0.1", "--budget", "120"]
    given = {}

    def start():
        with log.open("a") as output:
            command = [FEWLABEL, "label", data, "--label-studio", server.url, *options]
            process = subprocess.Popen(command, stdout=output, stderr=output)
        request.addfinalizer(lambda: (process.kill(), process.wait()))
        return process

    def answer(count):
        """Answer open tasks, the newest first."""
        tasks = sorted(server.open_tasks(project), key=lambda task: -task["id"])[:count]
        for task in tasks:
            row = task["meta"]["fewlabel"]["row"]
            assert (row in given) == bool(task["meta"]["fewlabel"]["look"])
            given[row] = CLASSES[codes[row]]
            server.answer(task, given[row])
        return tasks

    fewlabel = start()
    project = server.until(lambda: server.projects("blobs.csv"))[0]["id"]
    server.until(lambda: answer(5))

    fewlabel.kill()
    answer(4)  # These wait on the server.
    fewlabel = start()
    server.until(lambda: answer(12) and len(given) > 24)

    server.kill()
    server.until(lambda: "Waiting for it" in log.read_text())
    server.start()
    server.until(lambda: answer(3))

    server.revoke()
    assert fewlabel.wait(300) != 0
    assert "LABEL_STUDIO_API_KEY" in log.read_text().splitlines()[-1]
    answer(2)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.new_token())
    fewlabel = start()
    server.until(lambda: not answer(12) and fewlabel.poll() is not None, seconds=900)

    assert fewlabel.returncode == 0, log.read_text()
    labeler = Job.open(data).labeler
    result = labeler.result()
    assert result.certificate.n_rows > 1_000
    assert str(result.certificate) in " ".join(log.read_text().split())
    assert labeler.answers == given
    assert set(Counter(event.row for event in labeler.events if isinstance(event, Answered)).values()) == {1}
    assert len(server.projects("blobs.csv")) == 1
    tasks = server.tasks(project)
    assert len({tuple(task["meta"]["fewlabel"].values()) for task in tasks}) == len(tasks) <= 120
    assert not any(task["predictions"] for task in tasks)
    assert "Traceback" not in log.read_text()
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        assert not any(secret.encode() in file.read_bytes() for secret in (token, server.token))

    # The server's export adds nothing to this job, and all of its answers to a new one.
    export = tmp_path / "export.json"
    export.write_text(json.dumps(server.api("GET", f"projects/{project}/export?exportType=JSON")))
    subprocess.run([FEWLABEL, "answer", data, export], check=True)
    assert sum(isinstance(event, Answered) for event in labeler.events) == len(given)
    subprocess.run([FEWLABEL, "answer", data, export, "--job", tmp_path / "new"], check=True)
    assert Job.open(data, tmp_path / "new").labeler.answers == given
