import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import media
import zsar
from conceptnet_server import write_dump
from pipelines import reports
from zsar.zero_shot.searching import Hit
from zsar.zero_shot.timelines import Span

# The visible text that is cut off, or smaller than 12 pixels.
UNREADABLE = """() => [...document.querySelectorAll("main *")].filter(each => each.innerText?.trim() && (
    parseFloat(getComputedStyle(each).fontSize) < 12 || each.scrollWidth > each.clientWidth + 1 && each.clientWidth
)).map(each => each.innerText)"""
# The short words that are broken across lines.
BROKEN = """() => [...document.querySelectorAll("main *")].flatMap(each => [...each.childNodes]).flatMap(
    node => [...(node.data ?? "").matchAll(/(?<=^| )[a-z]{2,10}(?= |$)/gi)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(word => word[0])
)"""
# Plays for a moment, and gives the time reached and the strongest colour of the picture.
PLAYED = """async video => {
    video.muted = true;
    await video.play();
    await new Promise(done => video.requestVideoFrameCallback(() => video.requestVideoFrameCallback(done)));
    video.pause();
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(video, 0, 0, 1, 1);
    const colour = [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    return [video.currentTime, ["red", "green", "blue"][colour.findIndex(level => level > 128)]];
}"""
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
        assert page.evaluate(UNREADABLE) == page.evaluate(BROKEN) == []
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
    assert page.locator("h2").first.inner_text() == f"{HOSTILE}.mp4: possibly cycling"
    assert all(
        text in page.locator("body").inner_text()
        for text in ("</table><script>", "bicycle UsedFor cycling", "CC BY-SA", "<b>.mp4: No such")
    )
    assert (page.locator("img").count(), page.locator(".heat").first.locator("i").count()) == (4, 16)


def test_a_timeline_seeks_by_mouse_and_by_keyboard(cli, visit, joined, tmp_path):
    clip = shutil.copy(joined, tmp_path / f"{HOSTILE}.webm")
    cli("timeline", clip, "--labels", 'talking in a car, a cartoon rabbit ("><b>)', "--report", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.get_by_title('"><b>').click()
    page.locator("video").evaluate("video => video.readyState || new Promise(done => video.onloadedmetadata = done)")
    assert page.locator("video").evaluate("video => [video.currentTime, Math.round(video.duration)]") == [4, 10]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator("video").evaluate("video => video.currentTime") == 6


@pytest.mark.parametrize(
    ("name", "codec", "start_seconds"),
    [
        ("a.avi", "mpeg4", 0),
        ("a.mp4", "mpeg4", 0),
        ("a.mov", "libx265", 0),
        ("late.mp4", "libx264", 100),
        ("large.avi", "rawvideo", 0),
    ],
)
def test_any_video_plays_from_the_right_moment_once_the_page_is_sent_on(visit, tmp_path, name, codec, start_seconds):
    size = (480, 270) if "large" in name else (96, 64)
    frames = [media.flat(media.RED, *size)] * 60 + [media.flat(media.BLUE, *size)] * 60
    video = str(media.write_with_sound(tmp_path / name, frames, codec, start_seconds=start_seconds))
    assert ("large" in name) == ((tmp_path / name).stat().st_size > 15e6)
    reports.timeline_report(video, [Span(0, 2, None, 1), Span(2, 4, "swimming", 1)], tmp_path / "timeline.html")
    reports.search_report("swimming", [Hit(video, 2, 4, 0.9)], tmp_path / "search.html")
    (tmp_path / name).unlink()

    page = visit(tmp_path / "timeline.html")
    assert page.locator("video").evaluate(PLAYED)[1] == "red"
    page.locator(".tile", has_text="swimming").click()
    assert page.locator("video").evaluate("video => video.currentTime") == 2
    assert page.locator("video").evaluate(PLAYED) == [pytest.approx(3, abs=1), "blue"]
    assert page.locator("#summary tbody").inner_text().split() == ["swimming", "0:02.0", "0:02.0"]
    assert visit(tmp_path / "search.html").locator("video").evaluate(PLAYED)[1] == "blue"


def test_a_long_page_has_a_summary_one_scale_and_no_false_headline(cli, visit, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("pipelines.reports.pages.ILLUSTRATED_VIDEOS", 3)
    stills = ["ParkingBicycles/195.jpg", "Watching a cartoon rabbit/60.jpg", "driving_in_traffic/45.jpg"]
    for folder, still in zip("abcd", [*stills, stills[1]], strict=True):
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(dataset / still, tmp_path / "in" / folder / "0.jpg")
    labels = "parking a bicycle beside a wall in a quiet street, driving in traffic"
    cli("classify", tmp_path / "in", "--labels", labels, "--report", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert page.locator(".card h2").nth(1).inner_text() == "b/0.jpg: probably none of these labels"
    name, *_, match = page.locator("#rest tbody td").all_inner_texts()
    assert name == "d/0.jpg" and int(match.removesuffix("%")) < 10
    page.get_by_text("probably none of these labels: 2 videos").click()
    page.get_by_role("link", name="d/0.jpg").click()
    assert page.locator(":target").inner_text().startswith("d/0.jpg")

    legends = page.locator(".legend").all_inner_texts()
    assert len(legends) == 2 and len(set(legends)) == 1
    cells = page.locator(".heat i").evaluate_all(
        "cells => cells.map(each => [each.title, getComputedStyle(each).getPropertyValue('--level')].map(parseFloat))"
    )
    scores, levels = np.transpose(cells)
    np.testing.assert_allclose(levels, 100 * scores / float(legends[0].split()[1].rstrip(",")), atol=1)


def test_a_search_shows_whole_portraits_and_sets_aside_what_is_unlikely_or_unread(cli, visit, footage, tmp_path):
    ((_, rabbit),) = media.pictures_at(footage / "bigbuckbunny.mp4", [60])
    for folder in ("in/a", "in/b"):
        (tmp_path / folder).mkdir(parents=True)
        rabbit.resize((360, 640)).save(tmp_path / folder / "javascript:alert(1)#.jpg")
    (tmp_path / "in/bad.mp4").touch()
    cli("search", tmp_path / "in", "a cartoon rabbit", "--report", tmp_path / "a.html", status=1)
    page = visit(tmp_path / "a.html")
    assert page.locator("#found b").all_inner_texts() == [f"{each}/javascript:alert(1)#.jpg" for each in "ab"]
    shape = page.locator("img").first.evaluate(
        "image => [image.naturalWidth / image.naturalHeight, getComputedStyle(image).objectFit]"
    )
    assert shape == [pytest.approx(360 / 640, abs=0.01), "contain"]
    assert "bad.mp4: is empty" in page.locator("#failed").inner_text()

    cli("search", tmp_path / "in", f"sumo wrestling ({HOSTILE})", "--report", tmp_path / "a.html", status=1)
    page = visit(tmp_path / "a.html")
    assert page.title().startswith("Nothing likely") and HOSTILE in page.title()
    assert not page.locator("img").first.is_visible()


def test_an_evaluation_ranks_and_explains_its_methods_and_controls(cli, visit, dataset, tmp_path):
    data = shutil.copytree(dataset, tmp_path / "data")
    (data / "TalkingInCar").rename(data / f"talking {HOSTILE}")
    (data / "ParkingBicycles/bad.jpg").touch()
    run = zsar.evaluate(data, controls=True, max_splits=2, protocol="generalized")
    reports.evaluation_report(run, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    methods, controls = (page.locator(f"#{part} b").all_inner_texts() for part in ("methods", "controls"))
    assert sorted(methods) == ["fused", "name", "objects", "tsgcn"] and {"tsgcn-shuffled", "chance"} <= set(controls)
    for names in (methods, controls):
        assert (means := [run.results[name].mean for name in names]) == sorted(means, reverse=True)
    assert page.locator("h2").first.inner_text().startswith(methods[0])
    best = run.results[methods[0]]
    assert page.locator("#methods tbody .number").all_inner_texts()[:2] == [f"{best.seen:.1f}", f"{best.unseen:.1f}"]
    assert (
        "rewired at random" in page.locator("#controls").inner_text() and HOSTILE in page.locator("body").text_content()
    )
    assert "bad.jpg: is empty" in page.locator("#failed").inner_text()

    intervals = [(1, 3), (-1, 1), (-3, -1)]
    comparisons = [replace(run.comparisons[0], low=low, high=high) for low, high in intervals]
    reports.evaluation_report(replace(run, comparisons=comparisons), tmp_path / "a.html")
    cells = visit(tmp_path / "a.html").locator("#differences td:first-child")
    assert cells.evaluate_all("cells => cells.map(each => getComputedStyle(each).fontWeight)") == ["700", "400", "700"]
