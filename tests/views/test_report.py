"""report.html, as Chromium shows it."""

import base64
import re
from dataclasses import replace

import pytest

from made_up_models import model_of
from made_up_outcomes import BOXES, FLOWS, classified, flow, live
from seglab.results.outcome import Event
from seglab.views.publish import publish
from seglab.views.report.write import write_report

MARKUP = ['<img src=x onerror="document.title=1">', "</script><h1>&amp;<!--", "=1+1 \x1b[2J 日本"]
EVENTS = [
    Event(0.1, "watched", {"flows": 2, "accuracy": 0.9, "threshold": 0.8}),
    Event(0.25, "link", {"link": "leaf1-spine1", "up": False}),
    Event(0.31, "rerouted", {"link": "leaf1-spine1", "up": False}),
    Event(0.31, "rerouted", {"link": "leaf2-spine1", "up": False}),
    Event(0.5, "watched", {"flows": 4, "accuracy": 0.4, "threshold": 0.8}),
    Event(0.5, "fell", {"flows": 4, "accuracy": 0.4, "threshold": 0.8}),
    Event(0.7, "retrained", {"flows": 5, "accuracy": 0.45, "threshold": 0.8}),
    Event(0.9, "settled", {"flows": 6, "accuracy": 0.88, "threshold": 0.8}),
]


@pytest.fixture
def show(browser, tmp_path):
    def show(outcome, ecmp=None):
        write_report(tmp_path, outcome, ecmp)
        browser.open((tmp_path / "report.html").as_uri())

    yield show
    assert browser.errors() == []


def compared():
    traffic = {
        ("leaf1", "spine1"): [(1, 125_000), (0, 0), (0, 0)],
        ("spine2", "leaf1"): [(0, 0), (0, 0), (1, 1_000_000)],
    }
    return live("class", [2, 30, 60], traffic=traffic, events=EVENTS), live("ecmp", [70, 70, 70], lost=[8])


def test_publishing_writes_one_file_that_fetches_nothing(tmp_path):
    publish(tmp_path, *compared(), {})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flows.csv", "report.html", "result.json"]
    text = (tmp_path / "report.html").read_text()
    assert re.findall(r"https?://[\w.]+", text) == ["http://www.w3.org"]  # SVG's namespace
    assert "default-src &#39;none&#39;" in text


def test_classes_and_their_mistakes(browser, show):
    outcome = classified()
    show(replace(outcome, scored=replace(outcome.scored, notes=["2 test flows are duplicates."])))
    assert browser.each(".tiles strong") == ["83.3%", "88.9%", "Packet 2"]
    assert "6 flows went through the built-in switch" in browser.text("header")
    assert browser.each(".notes li") == ["2 test flows are duplicates."]
    assert browser.rows("#classes") == [
        ["call", "sensitive", "3", "67%", "100%", "0.80", "2"],
        ["web", "moderate", "1", "100%", "50%", "0.67", "1"],
        ["bulk", "tolerant", "2", "100%", "100%", "1.00", "3"],
    ]
    assert browser.rows("#confusion") == [["call", "2", "1", ""], ["web", "", "1", ""], ["bulk", "", "", "2"]]
    assert browser.rows("#segments")[1:3] == [
        ["", "any", "any", "any", "+300", "any", "2", "33%", "33.3%"],
        ["web", "any", "any", "any", "+700", "any", "3", "100%", "40.0%"],
    ]
    assert not browser.each("#services")


def test_routings_side_by_side(browser, show):
    show(*compared())
    assert browser.each(".tiles p")[-1].startswith("2.0 ms")
    assert "70.0 ms" in browser.each(".tiles p")[-1]
    assert browser.rows("#services")[:2] == [
        ["sensitive", "class-blind", "3", "70.0", "70.0", "14.3%", "0.01", "80.0", "one queue"],
        ["", "class-aware", "3", "2.0", "2.0", "0.0%", "0.01", "12.0", "57.1%"],
    ]
    assert browser.rows("#load")[0] == ["class-blind", "24.00", "18.00", "25.0%", "0.00", "2.00", "16.00"]
    accounts = {name: values for name, *values in browser.rows("#accounts")}
    assert (accounts["Packets delivered"], accounts["Packets dropped at a full queue"]) == (["19", "20"], ["1", "0"])


def test_paths_are_the_measured_ones(browser, show):
    def drawn():
        strands = "#paths figure:last-child .strand:not([stroke-width='0'])"
        return browser.each(strands, "[element.parentNode.dataset.link, element.classList[1]]")

    show(*compared())
    assert drawn() == [["leaf1-spine1", "sensitive"], ["leaf1-spine2", "tolerant"]]
    assert "tolerant: 8.0 Mbit/s" in browser.text("#paths figure:last-child [data-link=leaf1-spine2] title")
    browser.click(".legend [value=tolerant]")
    assert drawn() == [["leaf1-spine2", "tolerant"]]
    browser.click(".legend [value=tolerant]")
    assert len(drawn()) == 2


def test_timeline(browser, show):
    show(*compared())
    assert [row[1:] for row in browser.rows("#events")] == [
        ["0.25 s", "The link leaf1-spine1 failed."],
        ["0.31 s", "Probes stopped crossing leaf1-spine1 and 1 other link, and the controller rerouted."],
        ["0.50 s", "Accuracy fell to 40.0%, below the threshold of 80.0%."],
        ["0.70 s", "The header tree was retrained after 5 flows, at 45.0%."],
        ["0.90 s", "Retraining brought no more, and stopped at 88.0%."],
    ]
    assert "link fails" in browser.each("#latency text")
    assert {"accuracy", "threshold", "fell"} <= set(browser.each("#accuracy text"))


def test_the_window_slides_and_the_vote_moves(browser, show):
    show(classified())
    assert browser.text("#explainer h3") == "Flow 0: the switch said bulk ✓ right"
    assert "because the destination port is at least 100" in browser.text(".leaf")
    assert "Packet 7. A segment of bulk matches, with weight 9. It outweighs call (4)" in browser.text(".words")
    browser.click(".back")
    assert "No segment matches, so the flow keeps call" in browser.text(".words")
    browser.click(".back")
    assert "The vote for call falls from 7 to 4" in browser.text(".words")
    assert browser.each(".cells td") == ["+100", "\N{MINUS SIGN}200", "+300", "+700"]
    assert browser.each(".ranges td") == ["any", "any", "any", "+700"]
    browser.click(".on")
    before = browser.each(".window", "element.style.transform")
    browser.click(".play")
    browser.until(lambda: browser.text(".play") == "Play" and "Packet 8." in browser.text(".words"))
    assert browser.each(".window", "element.style.transform") != before


def test_browsing_finds_the_wrong_verdicts(browser, show):
    show(classified())
    browser.click("#next")
    assert browser.text("#explainer h3").startswith("Flow 1:")
    browser.choose("#kind", "Wrong verdicts")
    assert browser.each("#choice option") == ["Flow 3: ✗ call, taken for web"]
    assert browser.text("#explainer h3") == "Flow 3: the switch said web ✗ wrong: it is call"


def test_a_difference_after_loss_is_said(browser, show):
    outcome = live("class", [1, 1, 1], lost=[5])
    outcome.recording.stamps[6:8] = outcome.recording.stamps[4]  # as if the far switch had missed the segment
    show(outcome)
    browser.choose("#kind", "Lost packets or collided")
    assert re.fullmatch("From packet 7, .* Packets were lost, .*", browser.text(".differs"))
    assert browser.each("#explainer .said title") == ["web (moderate)", "call (sensitive)"]


def test_labels_stay_text(browser, show):
    names = dict(zip(["call", "web", "bulk"], MARKUP, strict=True))
    flows = [row | {"label": names[row["label"]]} for row in FLOWS]
    outcome = live("class", [1, 2, 3], outcome=classified(flows, replace(model_of(BOXES), classes=MARKUP)))
    outcome.topology.name = MARKUP[1]
    show(replace(outcome, scored=replace(outcome.scored, notes=MARKUP[:1])))
    assert [row[0] for row in browser.rows("#classes")] == [*MARKUP[:2], "=1+1 \\x1b[2J 日本"]
    assert browser.each("h1") == [f"Routing traffic by class: {MARKUP[1]}"]
    assert MARKUP[1] in browser.text(".leaf")
    assert not browser.each("img")


def test_flows_without_labels(browser, show):
    show(classified([row | {"label": None} for row in FLOWS]))
    assert "no labels" in browser.text(".tiles")
    assert [row[:3] for row in browser.rows("#classes")] == [
        ["call", "sensitive", "2"],
        ["web", "moderate", "2"],
        ["bulk", "tolerant", "2"],
    ]
    assert browser.text("#explainer h3") == "Flow 0: the switch said bulk"


def test_a_replay_of_which_nothing_arrived(browser, show):
    show(live("class", [1, 1, 1], lost=range(20), topo="single"))
    assert browser.rows("#confusion")[0] == ["call", "", "", "", "3"]
    assert browser.text("#explainer h3").endswith("nothing of it arrived")


def test_the_report_does_not_grow_with_flows_or_labels(browser, show, tmp_path):
    show(classified([flow(f"site{number % 3_000}", [60, 300] * 15) for number in range(12_000)]))
    assert (tmp_path / "report.html").stat().st_size < 400_000
    assert len(browser.rows("#classes")) == 255
    assert sum(int(cell.replace("k", "000")) for row in browser.rows("#confusion") for cell in row[1:] if cell) > 11_000


def test_it_prints(browser, show):
    show(*compared())
    pages = base64.b64decode(browser.driver.print_page()).count(b"/Type /Page\n")
    assert 2 <= pages <= 5


def test_the_papers_first_match_stays(browser, show):
    show(classified(FLOWS[:1], model_of(BOXES, method="paper")))
    assert "The first segment that matches decides." in browser.text("main")
    assert browser.each(".match", "element.classList[1]") == ["first", "ignored", "ignored", "ignored"]
    assert not browser.each(".differs")
