"""Real labs with dashboard=true, driven in Chromium."""

import json
import os
import re
import signal
import time
from contextlib import contextmanager
from dataclasses import replace
from urllib.request import ProxyHandler, Request, build_opener

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from commands import PATIENCE, needs_lab, results, start
from made_up_models import model_of
from made_up_outcomes import BOXES, CONTESTED, flow
from seglab.model import store

pytestmark = needs_lab
CALL = "<b>call"
KINDS = {CALL: [100, -200, *[160, -160] * 14], "web": [700, *[-900, 60] * 10], "bulk": [*CONTESTED, *[-1500] * 56]}
HOME, RIGHT = "\ue011", "\ue014"  # keys


class Running:
    def __init__(self, process, out):
        self.process, self.out = process, out
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.link = re.fullmatch(r"Dashboard: (\S+)\n", line)[1]

    def state(self):
        address, token = self.link.split("?token=")
        request = Request(f"{address}state", headers={"Authorization": f"Bearer {token}"})
        return json.load(build_opener(ProxyHandler({})).open(request, timeout=PATIENCE))

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not ((state := self.state()).get("services") and condition(state)):
            assert time.monotonic() < deadline, state
            time.sleep(0.05)

    def results(self):
        out, error = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, out + error
        assert "</html>" in (self.out / "report.html").read_text()
        return results(self.out)


@contextmanager
def dashboard(folder, *words):
    rows = [flow(label, lengths, src_port=5000 + number) for number in range(60) for label, lengths in KINDS.items()]
    pq.write_table(pa.Table.from_pylist(rows), folder / "trace.parquet")
    store.save(replace(model_of(BOXES), classes=list(KINDS)), folder / "model.json")
    files = [f"trace={folder / 'trace.parquet'}", f"model={folder / 'model.json'}", f"out={folder / 'out'}"]
    process = start("dashboard=true", "dashboard_port=0", "switch=builtin", *files, *words, start_new_session=True)
    try:
        yield Running(process, folder / "out")
    finally:
        process.kill()
        process.communicate()


@pytest.fixture(scope="class")
def lab(tmp_path_factory):
    with dashboard(tmp_path_factory.mktemp("lab"), "duration=3", "routing=class", "topo.mbps=8") as lab:
        yield lab


class TestThePage:
    @pytest.fixture
    def page(self, lab, browser):
        browser.open(lab.link)
        browser.until(lambda: browser.each("#verdicts button") and browser.find("#finish").is_enabled())
        yield browser
        assert browser.errors() == []

    @staticmethod
    def rates(page, link):
        words = page.text(f"[data-link={link}] title")
        return [float(rate) for rate in re.findall(r": ([\d.]+) Mbit", words)]

    @staticmethod
    def latency(page, service):
        return float(page.text(f"#{service} .p95:not(.stale) b") or "nan")

    def test_without_the_token_it_only_says_how_to_get_in(self, lab, browser):
        browser.open(lab.link.partition("?")[0])
        browser.until(lambda: "open the whole link" in browser.text("#message"))
        assert not browser.find("#finish").is_enabled()

    def test_routing(self, page):
        page.click("#routing [value=ecmp]")
        page.until(lambda: page.text("#now") == "Class-blind routing" and self.latency(page, "sensitive") > 40)
        page.until(lambda: re.fullmatch(r"[3-6]\d of 60, shared by all", page.text(".waiting")))
        page.click("#routing [value=class]")
        page.until(lambda: self.latency(page, "sensitive") < 15 < self.latency(page, "tolerant"))
        assert page.text("#routing [aria-pressed=true]") == "Class-aware"
        assert len(page.each(".queue")) == 3

    def test_routings_by_turns(self, page):
        page.click("#routing [value=compare]")
        page.until(lambda: page.text("#now") == "Class-blind routing")
        page.until(lambda: page.text("#now") == "Class-aware routing")
        page.click("#routing [value=class]")

    def test_load(self, lab, page):
        def bulk():
            return sum(self.rates(page, f"leaf1-spine{number}")[2] for number in (1, 2))

        page.find("#load").send_keys(HOME)
        page.until(lambda: page.text("#load-value") == "0%" and lab.state()["load"] == 0)
        lab.wait_for(lambda state: state["progress"] > 0.5 and state["services"]["tolerant"]["loss"] == 0)
        for _ in range(15):
            page.find("#load").send_keys(RIGHT)
        page.until(lambda: lab.state()["load"] == 1.5 and lab.state()["queues"][2] >= 15 and bulk() > 10)
        assert page.text("#load-value") == "150%"

    def test_a_link_fails_stays_down_and_is_mended(self, lab, page):
        page.choose("#link", "leaf1-spine2")
        page.click("#toggle-link")
        page.until(lambda: page.text("#down") == "✗ link down, rerouted")
        replay = lab.state()["replay"]
        lab.wait_for(lambda state: state["replay"] > replay)
        page.until(lambda: sum(self.rates(page, "leaf2-spine2")) < 0.1 < sum(self.rates(page, "leaf2-spine1")))
        assert page.each(".cut", "element.dataset.link") == ["leaf1-spine2"]
        assert page.text("#toggle-link") == "Mend"
        page.click("#toggle-link")
        page.until(lambda: not page.each(".cut") and sum(self.rates(page, "leaf2-spine2")) > 1)

    def test_a_click_on_a_link_fails_and_mends_it(self, lab, page):
        for cut in (["leaf2-spine2"], []):
            page.click("[data-link=leaf2-spine2]")
            page.until(lambda cut=cut: page.each(".cut", "element.dataset.link") == cut == lab.state()["cut"])

    def test_the_legend_shows_one_service(self, page):
        drawn = "#network .strand:not([stroke-width='0'])"
        page.click(".legend [value=tolerant]")
        page.until(lambda: set(page.each(drawn, "element.classList[1]")) == {"tolerant"})
        page.click(".legend [value=tolerant]")
        page.until(lambda: "sensitive" in page.each(drawn, "element.classList[1]"))

    def test_a_flow_opens_and_its_window_slides(self, page):
        page.until(lambda: CALL in page.each("#verdicts .marked")[:6])
        page.point_at("#verdicts")
        page.until(lambda: page.text("#hint").startswith("Held still"))
        page.click("#verdicts button")
        page.until(page.find("#close").is_displayed)
        page.click("#close")
        page.until(lambda: not page.each(".player") and CALL in page.each("#verdicts .marked"))
        page.driver.execute_script(
            "[...document.querySelectorAll('#verdicts .marked')].find((to) => to.textContent == arguments[0]).click()",
            CALL,
        )
        page.until(lambda: page.each(".player input", "Number(element.value) > 1") == [True])
        page.each("#flow", "element.dispatchEvent(new Event('close'))")  # as if the first flow's came late
        page.click(".play")
        page.find(".player input").send_keys(HOME)
        assert (page.text(".play"), page.each(".cells td")) == ("Play", ["empty"] * 3 + ["+100"])
        page.find(".player input").send_keys(RIGHT)
        assert f"Packet 2. A segment of {CALL} matches, with weight 5" in page.text(".words")
        page.find(".player input").send_keys(RIGHT * 2)
        assert page.each(".cells td") == ["+100", "\N{MINUS SIGN}200", "+160", "\N{MINUS SIGN}160"]
        page.click("#close")
        assert not page.find("#flow").is_displayed()

    def test_finish_writes_the_results(self, lab, page):
        page.click("#finish")
        page.until(lambda: page.text("#message").startswith("Finished"))
        result, rows = lab.results()
        page.errors()  # a last request may have found the server gone
        assert result["packets"]["sent"] == result["packets"]["delivered"] + sum(result["packets"]["dropped"].values())
        assert "figures are of the dashboard's replay" in result["notes"][0]
        assert {row["label"] for row in rows} == set(KINDS)


def test_ctrl_c_in_the_first_replay_publishes_what_was_sent(tmp_path):
    with dashboard(tmp_path, "duration=120", "load=0", "topo=single") as lab:
        lab.wait_for(lambda state: state["tally"]["decided"] > 1)
        os.killpg(lab.process.pid, signal.SIGINT)
        result, rows = lab.results()
    assert 1 < result["flows"] == len(rows) < 180
    assert (result["routing"], result["packets"]["dropped"]) == ("ecmp", {})
    assert f"only the {result['packets']['sent']:,} sent of its 6,900 packets" in result["notes"][0]


def test_both_routings_and_a_planned_failure_reach_the_results(tmp_path):
    with dashboard(tmp_path, "duration=2", "load=0.2", "fail=leaf1-spine1", "topo.mbps=20") as lab:
        lab.wait_for(lambda state: state["replay"] > 2)
        lab.process.terminate()
        result, _ = lab.results()
    assert (result["routing"], result["ecmp"]["routing"], result["packets"]["sent"]) == ("class", "ecmp", 6_900)
    assert [event["up"] for event in result["events"] if event["kind"] == "link"] == [False, True]
    assert len(result["notes"]) == 2
