"""A whole job in Firefox, and its export in LibreOffice."""

import shutil
import subprocess
import time

import pandas as pd
import pytest

from tests.web.firefox import firefox_page
from tests.web.jobs import table_job, teach, text_job
from tests.web.people import Person


def test_a_whole_job_in_firefox(tmp_path, serve):
    if not (path := shutil.which("firefox-esr")):
        pytest.skip("Debian's Firefox (firefox-esr) is not installed")
    job, truth = text_job(tmp_path)
    with firefox_page(path, tmp_path) as page:
        person = Person(page, serve(job))
        first = person.answer(next(name for name in job.labeler.classes if name != truth[person.row]))
        person.press("ArrowLeft")
        assert person.moved_on() == first
        person.type(truth[first].replace("_", " "))
        person.press("Enter")
        answered = [first]
        person.moved_on()
        while person.row is not None:
            answered.append(person.answer(truth[person.row]))
        shown = page.evaluate("() => document.getElementById('certificate').innerText")
        assert shown == str(job.labeler.status().certificate)
        person.press("Enter", "Enter")
        download, until = tmp_path / "messages-labeled.csv", time.monotonic() + 30
        while not (download.exists() and download.stat().st_size) and time.monotonic() < until:
            time.sleep(0.1)
    exported = pd.read_csv(download)
    assert person.faults == []
    assert job.labeler.answers == {row: truth[row] for row in answered}
    assert (exported.label_source == "certified").sum() == job.labeler.status().certified > 150


def test_libreoffice_shows_the_xlsx_export_as_it_was_written(tmp_path, serve, connect):
    if not (path := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed")
    job, truth = table_job(tmp_path, classes=["=1+1", "007", "1-2", "größer 猫"])
    taught = teach(job, truth, 20)
    (tmp_path / "export.xlsx").write_bytes(connect(serve(job)).send("export", format="xlsx").content)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_utf8_csv = "csv:Text - txt - csv (StarCalc):44,34,76"
    command = [path, profile, "--headless", "--convert-to", as_utf8_csv, "export.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    shown, data = (pd.read_csv(file, dtype=str) for file in (tmp_path / "export.csv", job.path))
    assert shown.ring.tolist() == data.ring.tolist()
    assert shown.wing.astype(float).tolist() == data.wing.astype(float).tolist()
    assert shown.label[shown.label_source == "person"].to_dict() == {row: truth[row] for row in taught}
    assert set(shown.label) == set(truth)
