"""Who may reach the page. Every request goes to the test's own server, over loopback."""

from urllib.parse import urlsplit

import pytest

from fewlabel.errors import FewlabelError
from fewlabel.web.server import running
from tests.web.jobs import image_job, table_job

ANSWER = {"tab": "one", "row": 0, "label": "owl"}


def test_other_hosts_sites_and_runs_are_refused(tmp_path, serve, http):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    link = serve(job)
    own = urlsplit(link)
    assert (own.hostname, own.query) == ("127.0.0.1", "")
    refused = [
        ({"Host": f"other.example:{own.port}"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": f"http://127.0.0.1:{own.port + 1}"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Fewlabel-Run": "an earlier one"}, 410),
    ]
    for headers, status in refused:
        assert http.post(f"{link}api/answer", json=ANSWER, headers=headers).status_code == status, headers
    assert http.get(link, headers={"Host": "other.example"}).status_code == 403
    assert job.labeler.answers == {}

    page = http.get(link, headers={"Sec-Fetch-Site": "cross-site"})  # a link from elsewhere
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    tunneled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert http.post(f"{link}api/answer", json=ANSWER, headers=tunneled).status_code == 200


def test_any_other_address_needs_the_token(tmp_path, serve, http):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    printed = urlsplit(serve(job, host="0.0.0.0"))
    link = f"http://127.0.0.1:{printed.port}/"
    for path in ("", "?token=wrong", "?token=é", "static/main.js", "pictures/0/0"):
        assert http.get(link + path).status_code == 401
    assert http.post(f"{link}api/answer", json=ANSWER).status_code == 401
    assert job.labeler.answers == {}

    page = http.get(f"{link}?{printed.query}", follow_redirects=True)
    assert (page.status_code, page.url) == (200, link)
    assert "HttpOnly" in page.history[0].headers["set-cookie"]
    assert http.post(f"{link}api/answer", json=ANSWER, headers={"Origin": "https://other.example"}).status_code == 403
    reply = http.post(f"{link}api/answer", json=ANSWER).json()
    assert (reply["saved"], reply["user"]) == (True, None)  # The page asks for a name.


def test_only_the_jobs_own_pictures_are_served(tmp_path, serve, http):
    job, _ = image_job(tmp_path, n_rows=20, max_error=None)
    (tmp_path / "private.png").write_bytes((tmp_path / "0.png").read_bytes())
    (tmp_path / "1.png").write_text("<script>not a picture</script>")
    link = serve(job)
    picture = http.get(f"{link}pictures/3/0")
    assert (picture.content, picture.headers["content-type"]) == ((tmp_path / "3.png").read_bytes(), "image/png")
    others = ["1/0", "20/0", "-1/0", "3/1", "3/-1", "private.png/0", "3/..%2Fprivate.png"]
    for path in [*(f"pictures/{other}" for other in others), "private.png", "static/%2e%2e/app.py", "docs"]:
        assert http.get(link + path).status_code in (400, 404), path


def test_a_port_in_use_is_one_clear_line(tmp_path, serve):
    job, _ = table_job(tmp_path, n_rows=30, max_error=None)
    port = urlsplit(serve(job)).port
    with pytest.raises(FewlabelError, match=f"port {port}.*--port"), running(job, port=port):
        pass
