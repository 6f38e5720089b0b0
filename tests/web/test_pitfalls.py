"""The faults that users report against other labeling pages, in Chromium."""

import getpass
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product
from urllib.parse import urljoin, urlsplit

import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from fewlabel.job.job import Job
from fewlabel.loop.events import Answered
from fewlabel.web.server import running
from tests.web.jobs import image_job, table_job, teach, text_job
from tests.web.people import Person


def start_command(stack, job, port):
    """Run `fewlabel label`, and return the process and the link that it prints."""
    command = [sys.executable, "-c", "from fewlabel.cli import main; main()", "label", str(job.path), "--no-browser"]
    process = stack.enter_context(subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    return process, next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))


def logged(job):
    return [(event.row, event.label) for event in job.labeler.events if isinstance(event, Answered)]


def test_the_server_dies_during_a_save(tmp_path, stack, visit):
    job, truth = table_job(tmp_path)
    server, link = start_command(stack, job, 0)
    person = visit(link, first_screen=True)
    person.start()
    confirmed = [person.answer(truth[person.row]) for _ in range(4)]
    with closing(sqlite3.connect(job.store.path)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")  # holds the next save open
        with person.page.expect_request("**/api/answer"):
            person.press("1")
        server.kill()
        server.wait()
    person.sees("#failure", f"Not saved: your answer to row {person.row}")
    person.sees("#row-name", f"Row {person.row}")
    person.sees("#answers", "4 answers")
    assert logged(Job.open(job.path)) == [(row, truth[row]) for row in confirmed]

    with person.page.expect_event("load", timeout=90_000):  # The page finds the new server by itself.
        server, _ = start_command(stack, job, urlsplit(link).port)
    person.row = -1
    person.moved_on()
    expect(person.page.locator("#failure")).to_be_hidden()
    person.sees("#notice", "fewlabel was restarted, so this may be another row")
    person.answer(truth[person.row])
    person.sees("#answers", "5 answers")
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0


def test_two_jobs_take_turns_on_a_port_and_each_tab_stays_with_its_own(tmp_path, stack, browser):
    (tmp_path / "other").mkdir()
    (birds, _), (messages, _) = table_job(tmp_path), text_job(tmp_path / "other")
    context = stack.enter_context(browser.new_context())
    with running(birds, port=0) as link:
        person, port = Person(context.new_page(), link), urlsplit(link).port
    with running(messages, port=port) as other_link:
        Person(context.new_page(), other_link)
        person.press("1")
        person.sees("#failure", "Another job has taken this port")
        person.sees("#job", "birds.csv")
        assert context.new_page().goto(link).status == 401
    with running(birds, port=port) as again:
        assert again == link
        expect(person.page.locator("#failure")).to_be_hidden()
        person.row = -1
        person.moved_on()
        row = person.answer("owl")
    assert (logged(birds), logged(messages)) == ([(row, "owl")], [])


def test_a_double_click_or_a_held_key_counts_once(tmp_path, serve, visit):
    job, _ = table_job(tmp_path)
    person = visit(serve(job))
    mouse, keyboard, first = person.page.mouse, person.page.keyboard, person.row
    person.page.locator(".choice").first.hover()
    for clicks in (1, 2):  # The second click lands on the next row.
        mouse.down(click_count=clicks)
        mouse.up(click_count=clicks)
        second = person.moved_on() if clicks == 1 else person.row
    keyboard.down("2")
    third = person.moved_on()
    keyboard.down("2")  # repeats
    keyboard.up("2")
    person.answer("swan")
    assert logged(job) == [(first, "finch"), (second, "owl"), (third, "swan")]


def test_two_tabs_get_different_rows_and_a_closed_tab_gives_its_row_back(tmp_path, serve, visit):
    job, truth = table_job(tmp_path, n_rows=6, max_error=None)
    link = serve(job)
    one, other = visit(link), visit(link)
    other.sees("dialog", "Who is answering?")  # A second browser may be a colleague's, through a tunnel.
    for _ in range(3):
        other.press("Escape")
        expect(other.page.locator("dialog[open]")).to_be_visible()
    other.type("Bo")
    other.confirm()
    other.sees("#person", "Answering as Bo")
    one.sees("#person", f"Answering as {getpass.getuser()}")
    abandoned = other.row
    assert abandoned not in [one.answer(truth[one.row]) for _ in range(4)] + [one.row]
    one.press(one.hot_keys()[truth[one.row]])
    one.sees("#waiting", "Waiting for 1 row with")
    other.page.goto("about:blank")
    assert one.moved_on() == abandoned
    one.answer(truth[abandoned])
    assert one.row is None
    assert sorted(logged(job)) == list(enumerate(truth))


def test_77_classes_have_no_key_clash_and_each_is_reachable_by_typing(tmp_path, serve, visit):
    things = ["card", "top_up", "transfer", "cash", "pin", "refund", "account", "payment", "rate", "limit", "fee"]
    troubles = ["", "_failed", "_pending", "_declined", "_not_working", "_fee", "_reverted?"]
    names = [thing + trouble for thing, trouble in product(things, troubles)]
    job, truth = text_job(tmp_path, {name: f"about my {name.replace('_', ' ')}" for name in names}, budget=250)
    teach(job, truth, 20)
    person = visit(serve(job))
    suggested = person.hot_keys()
    assert list(suggested.values()) == list("123456789")
    assert list(suggested) == job.labeler.suggest([person.row])[0]
    expect(person.page.locator("#offered :focus, #offered [aria-pressed], #offered [aria-selected]")).to_have_count(0)
    row = person.answer(list(suggested)[4])
    assert job.labeler.answers[row] == list(suggested)[4]

    first_matches = """names => names.map(name => {
      const field = document.getElementById("typed");
      field.value = name;
      field.dispatchEvent(new Event("input"));
      return document.querySelector("#matches [aria-selected=true] .name").textContent;
    })"""
    assert person.page.evaluate(first_matches, [name.replace("_", " ") for name in names]) == names
    person.press("Escape")
    row = person.row
    person.type("top up fa")
    person.press("Enter")
    person.moved_on()
    assert job.labeler.answers[row] == "top_up_failed"

    suggested = person.hot_keys()
    job.labeler.rename_class(first := next(iter(suggested)), "renamed")
    person.sees("#choices", "renamed")
    assert person.hot_keys() == {"renamed" if name == first else name: key for name, key in suggested.items()}
    person.page.set_viewport_size({"width": 700, "height": 450})
    person.page.click("#all summary")
    person.page.locator("#all-classes button").last.click()
    person.moved_on()
    expect(person.page.locator("#row")).to_be_in_viewport(ratio=1)


def test_markup_shows_literally_and_nothing_comes_from_the_internet(tmp_path, serve, visit):
    """The `visit` fixture fails any test in which the page asks another server for anything."""
    markup = "<img src=x onerror=\"document.title='run'\"><b>bold &amp; {{7*7}}"  # No tag is closed, so it is no HTML.
    names = ["<script>x()</script>", "None", "__proto__", "007"]
    path = tmp_path / "<i>.csv"
    rows = {"<u>text</u>": [f"{markup} number {row}" for row in range(30)], "id": [10**18 + row for row in range(30)]}
    pd.DataFrame(rows).to_csv(path, index=False)
    job = Job.open(path, classes=names, text_model="tfidf", max_error=None)
    person = visit(serve(job))
    person.sees("#row", markup)
    person.sees("#row", str(10**18 + person.row))
    assert list(person.hot_keys()) == names
    given = {person.answer(name): name for name in names}
    assert job.labeler.answers == given
    person.press("Alt+e")
    person.sees("#choices", markup)
    person.sees("#listing", names[0])
    person.press("Enter")
    person.type("<script")
    person.sees("#matches", names[0])
    expect(person.page.locator("body script, #job i, u, main b, aside b, main img, aside img")).to_have_count(0)
    assert person.page.title() == "<i>.csv · fewlabel"


def test_odd_file_names_and_formats_show_upright_and_a_bad_file_says_so(tmp_path, serve, visit):
    names = ["what? #1 100%.png", "scan.tiff", "turned.jpg", "broken.png"]
    job, _ = image_job(tmp_path, n_rows=4, names=names, max_error=None, kinds={"photo": "image"})
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (12, 8)).save(tmp_path / "turned.jpg", exif=turned)
    (tmp_path / "broken.png").write_text("no picture")
    person = visit(serve(job))
    sizes = {}
    while person.row is not None:
        sizes[names[person.row]] = person.page.evaluate("document.querySelector('#row img')?.naturalWidth")
        if names[person.row] == "broken.png":
            person.sees("#row", "This picture cannot be shown.")
        person.answer("red")
    assert sizes == {"what? #1 100%.png": 12, "scan.tiff": 12, "turned.jpg": 8, "broken.png": None}


def test_the_next_picture_loads_ahead(tmp_path, serve, visit):
    job, truth = image_job(tmp_path, n_rows=20, max_error=None)
    person = visit(serve(job))
    loaded = (
        "performance.getEntriesByType('resource').map(entry => entry.name).filter(url => url.includes('pictures/'))"
    )
    while len(urls := person.page.evaluate(loaded)) < 2 and person.page.evaluate("performance.now()") < 30_000:
        person.page.wait_for_timeout(20)
    person.answer(truth[person.row])
    assert f"/pictures/{person.row}/0" in urls[1]


def test_another_site_in_the_browser_can_neither_read_nor_post(tmp_path, serve, browser, stack):
    job, _ = image_job(tmp_path, n_rows=20, max_error=None)
    link = serve(job)
    page = stack.enter_context(browser.new_context()).new_page()
    # A file of the test's own stands in for the other site: it has another origin, and no policy that holds it back.
    (tmp_path / "site.html").write_text("<title>Another site</title>")
    page.goto(link)  # The browser has the cookie.
    page.goto((tmp_path / "site.html").as_uri())
    attempts = """async link => {
      const body = JSON.stringify({tab: "x", row: 0, label: "red"});
      const post = options =>
        fetch(link + "api/answer", {method: "POST", body, ...options}).then(reply => reply.ok, () => false);
      const picture = Object.assign(new Image(), {src: link + "pictures/0/0"});
      return [
        await post({mode: "no-cors"}),
        await post({headers: {"Content-Type": "application/json"}}),
        await picture.decode().then(() => true, () => false),
      ];
    }"""
    assert page.evaluate(attempts, urljoin(link, "/")) == [False, False, False]
    assert job.labeler.answers == {}
