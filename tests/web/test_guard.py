"""Who may reach the page. Every request goes to the test's own server, over loopback."""

import getpass
import os
import re
import sys
from urllib.parse import urlsplit

import pytest

from fewlabel.errors import FewlabelError
from fewlabel.web import server
from fewlabel.web.server import running
from tests.web.jobs import image_job, table_job
from tests.web.people import address

ANSWER = {"tab": "one", "row": 0, "seen": 0, "label": "owl"}


def test_other_hosts_sites_and_runs_are_refused(tmp_path, serve, http):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    link = serve(job)
    own = urlsplit(link)
    assert own.hostname == "127.0.0.1"
    run = http.get(link).headers["fewlabel-run"]
    refused = [
        ({"Host": f"other.example:{own.port}"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": f"http://127.0.0.1:{own.port + 1}"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Fewlabel-Run": f"{run}-earlier"}, 410),
        ({"Fewlabel-Run": "another job's"}, 409),
    ]
    for headers, status in refused:
        assert http.post(address(link, "api/answer"), json=ANSWER, headers=headers).status_code == status, headers
    assert http.get(link, headers={"Host": "other.example"}).status_code == 403
    assert job.labeler.answers == {}

    page = http.get(link, headers={"Sec-Fetch-Site": "cross-site"})  # a link from elsewhere
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    tunneled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert http.post(address(link, "api/answer"), json=ANSWER, headers=tunneled).status_code == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_every_address_needs_the_token(tmp_path, serve, http, host):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    printed = urlsplit(serve(job, host=host))
    home = f"http://127.0.0.1:{printed.port}/"
    for path in ("", "?token=", "?token=wrong", "?token=é", "static/main.js", "pictures/0/0"):
        assert http.get(home + path).status_code == 401
    assert http.post(f"{home}api/answer", json=ANSWER).status_code == 401
    assert (job.labeler.answers, dict(http.cookies)) == ({}, {})

    page = http.get(f"{home}?{printed.query}")
    assert (page.status_code, "<title>fewlabel" in page.text) == (200, True)
    assert "HttpOnly" in page.headers["set-cookie"]
    assert http.post(f"{home}api/answer", json=ANSWER, headers={"Origin": "https://other.example"}).status_code == 403
    reply = http.post(f"{home}api/answer", json=ANSWER).json()
    assert reply["saved"]
    assert reply["user"] == (getpass.getuser() if host == "127.0.0.1" else None)  # None makes the page ask.


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_the_token_is_kept_in_a_private_file_until_that_is_deleted_or_exposed(tmp_path):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)

    def token():
        with running(job, port=0) as link:
            return link.partition("?token=")[2]

    tokens = [token()]
    assert token() == tokens[0]
    [file] = [path for path in job.folder.rglob("*") if path.is_file() and tokens[0].encode() in path.read_bytes()]
    assert file.name == f"page-token-{os.geteuid()}"
    for spoil in (file.unlink, lambda: file.chmod(0o644), lambda: file.write_text("")):
        spoil()
        tokens.append(token())
        assert (file.read_text(), file.stat().st_mode & 0o777) == (tokens[-1], 0o600)
    assert len(set(tokens)) == 4


def test_the_browser_is_handed_a_link_that_works_once(tmp_path, http, monkeypatch, capsys):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    visits = []

    def browser(link):
        visits.extend([link, http.get(link, follow_redirects=True), http.get(link)])
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", browser)
    server.serve(job, port=0)
    handed, first, second = visits
    printed = re.search(r"http://\S+", capsys.readouterr().out)[0]
    assert urlsplit(printed).query not in handed
    assert (first.status_code, first.url, second.status_code) == (200, printed, 401)


def test_only_the_jobs_own_pictures_are_served(tmp_path, serve, http):
    job, _ = image_job(tmp_path, n_rows=20, max_error=None)
    (tmp_path / "private.png").write_bytes((tmp_path / "0.png").read_bytes())
    (tmp_path / "1.png").write_text("<script>not a picture</script>")
    link = serve(job)
    picture = http.get(address(link, "pictures/3/0"))
    assert (picture.content, picture.headers["content-type"]) == ((tmp_path / "3.png").read_bytes(), "image/png")
    others = ["1/0", "20/0", "-1/0", "3/1", "3/-1", "private.png/0", "3/..%2Fprivate.png"]
    for path in [*(f"pictures/{other}" for other in others), "private.png", "static/%2e%2e/app.py", "docs"]:
        assert http.get(address(link, path)).status_code in (400, 404), path


def test_a_port_in_use_is_one_clear_line(tmp_path, serve):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    port = urlsplit(serve(job)).port
    with pytest.raises(FewlabelError, match=f"port {port}.*--port"), running(job, port=port):
        pass
