from dataclasses import replace
from pathlib import Path

from made_up_models import model_of
from made_up_outcomes import BOXES, FLOWS, classified, live
from seglab.views.terminal import print_summary


def printed(capsys, outcome, ecmp=None):
    print_summary(Path("out"), outcome, ecmp)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_the_summary_of_a_comparison(capsys):
    lines = printed(capsys, live("class", [2, 30, 60]), live("ecmp", [70, 70, 70], lost=[8]))
    assert "6 flows went through the built-in switch in leafspine (switch=builtin)." in lines
    assert "call sensitive 3 67% 2" in lines
    assert "sensitive class-blind 70.0 70.0 14.3% 0.01" in lines
    assert "95% of sensitive packets took under 2.0 ms with class-aware routing, and 70.0 ms without." in lines
    assert lines[-1] == "Report: out/report.html"


def test_a_class_name_cannot_steer_the_terminal(capsys):
    model = replace(model_of(BOXES), classes=["[red]\x1b[2J", "web", "bulk"])
    lines = printed(capsys, classified([row | {"label": None} for row in FLOWS], model))
    assert "[red]\\x1b[2J sensitive 2 2" in lines
    assert "The flows have no labels, so there are no scores." in lines
