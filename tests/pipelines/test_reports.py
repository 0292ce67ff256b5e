import shutil

import pytest
from playwright.sync_api import sync_playwright

from conceptnet_server import write_dump

HOSTILE = '<img src=x onerror="window.hacked=1">\'&amp;'


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path_factory):
    """Opens a report at phone width, away from the files that it was made from, and checks what all must do."""

    def opened(report):
        page, requests, errors = browser.new_page(viewport={"width": 360, "height": 740}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(address := shutil.copy(report, tmp_path_factory.mktemp("sent") / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address] and not errors
        assert page.evaluate("window.hacked === undefined && [...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    return opened


def test_a_classification_shows_its_evidence_and_credits_conceptnet(cli, own_home, visit, footage, tmp_path):
    clip = shutil.copy(footage / "bikes.mp4", tmp_path / f"{HOSTILE}.mp4")
    dump = write_dump(tmp_path / "dump.csv", [("/c/en/bicycle", "UsedFor", "/c/en/cycling", 2.0)])
    labels = "cycling, swimming (</table><script>window.hacked=1</script>)"
    cli(
        "classify",
        clip,
        tmp_path / "<b>.mp4",
        "--labels",
        labels,
        "--conceptnet",
        dump,
        "--report",
        tmp_path / "a.html",
        status=1,
    )
    page = visit(tmp_path / "a.html")
    assert page.locator("h2").first.inner_text() == f"{HOSTILE}.mp4: cycling"
    assert all(
        text in page.locator("body").text_content()
        for text in ("</table><script>", "UsedFor", "CC BY-SA", "<b>.mp4: No such")
    )
    assert (page.locator("img").count(), page.locator(".heat").first.locator("i").count()) == (4, 16)


def test_a_timeline_seeks_by_mouse_and_by_keyboard(cli, visit, joined, tmp_path):
    clip = shutil.copy(joined, tmp_path / f"{HOSTILE}.webm")
    cli("timeline", clip, "--labels", 'talking in a car, a cartoon rabbit ("><b>)', "--report", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.locator(".track button", has_text='"><b>').click()
    page.locator("video").evaluate("video => video.readyState || new Promise(done => video.onloadedmetadata = done)")
    assert page.locator("video").evaluate("video => [video.currentTime, Math.round(video.duration)]") == [4, 10]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator("video").evaluate("video => video.currentTime") == 6


def test_search_results_link_to_their_moments(cli, visit, joined, tmp_path):
    shutil.copy(joined, tmp_path / "javascript:alert(1)#.webm")
    cli("search", tmp_path, f"a cartoon rabbit {HOSTILE}", "--report", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert HOSTILE in page.title()
    assert page.locator("a").first.get_attribute("href") == "./javascript%3Aalert%281%29%23.webm#t=4.0"


def test_an_evaluation_shows_its_controls(cli, visit, dataset, tmp_path):
    data = shutil.copytree(dataset, tmp_path / "data")
    (data / "TalkingInCar").rename(data / f"talking {HOSTILE}")
    cli("evaluate", data, "--controls", "--max-splits", 3, "--report", tmp_path / "a.html")
    text = visit(tmp_path / "a.html").locator("body").text_content()
    assert "tsgcn-shuffled" in text and HOSTILE in text
