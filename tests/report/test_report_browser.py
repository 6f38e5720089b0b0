import pytest
from axe_playwright_python.sync_playwright import Axe

from fewlabel import Labeler
from fewlabel.report.html import write_report
from tests.chromium import browser  # noqa: F401

MARKUP = '<img src="x.png"><script>document.title = "ran"</script>'
AWKWARD = [MARKUP, r"$\frac{$", "<b>&amp;", "日本語 🙂", "_hidden", "{{ 7 * 7 }}", "long" * 40]
NAMES = [*AWKWARD, *(f"class {number}" for number in range(70))]


@pytest.fixture(scope="module")
def address(tmp_path_factory, blobs):
    """The report of a certified job of 77 classes, with a slip and a learning curve."""
    X, truth = blobs(NAMES, 770)
    labeler = Labeler(X, [NAMES[1], *truth[1:308], *[None] * 462], max_error=0.2)
    labeler.certify_now()
    assert labeler.run(lambda rows: truth[rows], 100).certificate
    path = tmp_path_factory.mktemp("report") / "report.html"
    curves = {name: ([10, 20], [0.5, 0.9]) for name in AWKWARD[:2]}
    write_report(path, labeler, title=MARKUP, describe_row=lambda row: MARKUP, curves=curves)
    return path.as_uri()


@pytest.fixture
def page(browser):  # noqa: F811
    with browser.new_context() as context:
        yield context.new_page()


def test_text_stays_text_and_nothing_is_fetched(page, address):
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(address)

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert messages == []
    assert page.title() == f"{MARKUP}: fewlabel report"
    assert page.locator("script, b").count() == 0
    assert sorted(page.locator("#classes tbody th").all_text_contents()) == sorted(NAMES)
    assert sorted(page.locator("#estimates tbody th").all_text_contents()) == sorted(NAMES)
    assert page.locator("#learning li").all_text_contents() == AWKWARD[:2]
    assert page.locator("#doubts li").first.locator("bdi").all_text_contents() == [NAMES[1], MARKUP, MARKUP]
    assert page.locator("#map img").evaluate("image => image.naturalWidth") > 0


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 320)])
def test_it_fits_the_window_and_is_accessible(page, address, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address)
    for summary in page.locator("summary").all():
        summary.click()

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".tag:visible").count() > 2
    findings = Axe().run(page).response["violations"]
    assert [finding["id"] for finding in findings] == []
