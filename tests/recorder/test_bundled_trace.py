import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import yaml
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from seglab import paths
from seglab.launcher import recorder_programs
from seglab.limits import SERVICES
from seglab.traces.read import read_flows

SERVICE_OF = yaml.safe_load(paths.SERVICES.read_text())["classes"]
FRONT = "198.51.100.10"
# What each server's port can be, whatever the session log says.
CLASSES_AT = {
    22: {"ssh_session"},
    53: {"dns_lookup"},
    80: {"file_download"},
    873: {"rsync_backup"},
    1883: {"mqtt_control"},
    5060: {"sip_call"},
    6000: {"sip_call"},
    443: set(SERVICE_OF) - {"sip_call", "rsync_backup"},
}


@pytest.fixture(scope="module")
def trace():
    return read_flows(paths.TRACE)


def check_recording(rows):
    assert {row["label"] for row in rows} == set(SERVICE_OF)
    assert all(row["label"] in CLASSES_AT[row["dst_port"]] for row in rows)
    assert max(abs(length) for row in rows for length in row["lengths"]) == 1_500
    assert all(min(row["lengths"]) < 0 < row["lengths"][0] for row in rows)
    assert all(row["src_port"] >= 32_768 for row in rows)


def score(trace, features):
    """Balanced accuracy of a forest on the validation and test flows."""
    test = np.array(trace.columns["split"].to_pylist()) != "train"
    forest = RandomForestClassifier(20, random_state=0).fit(features[~test], trace.labels[~test])
    return balanced_accuracy_score(trace.labels[test], forest.predict(features[test]))


def test_it_is_small_and_has_every_class_in_every_split(trace):
    rows = trace.columns.to_pylist()
    check_recording(rows)
    splits = Counter(row["split"] for row in rows)
    assert paths.TRACE.stat().st_size < 5_000_000
    assert len(rows) >= 2_000
    assert splits["test"] >= 250
    assert len({(row["label"], row["split"]) for row in rows}) == 3 * len(SERVICE_OF)
    assert set(SERVICE_OF.values()) == set(SERVICES)


def test_one_server_has_all_the_services_and_the_others_one_each(trace):
    services = {}
    for row in trace.columns.to_pylist():
        services.setdefault(row["dst_ip"], set()).add(SERVICE_OF[row["label"]])
    assert services.pop(FRONT) == set(SERVICES)
    assert [len(found) for found in services.values()] == [1] * 7


def test_the_client_says_nothing_the_header_something_and_lengths_most(trace):
    headers = trace.headers
    # Linux picks a client's port from the server's address, so the two are compared at one server.
    front = trace.take(np.flatnonzero(np.array(trace.columns["dst_ip"].to_pylist()) == FRONT))
    chance = 1 / len(set(front.labels))
    assert score(front, np.column_stack([front.headers.src, front.headers.src_port])) < 1.4 * chance
    assert 0.4 < score(trace, np.column_stack([headers.dst, headers.dst_port])) < 0.7
    assert score(trace, trace.first_lengths(12)) > 0.9


def test_tolerant_flows_have_large_packets_and_sensitive_ones_small(trace):
    lengths = np.abs(trace.first_lengths(64))
    services = np.array([SERVICE_OF[label] for label in trace.labels])
    mean = {service: lengths[services == service][lengths[services == service] > 0].mean() for service in SERVICES}
    assert mean["sensitive"] < 200
    assert mean["tolerant"] > 800


def record(*words):
    return subprocess.run([sys.executable, "-m", "seglab", "record", *words], capture_output=True, text=True)


def test_record_keeps_an_earlier_file():
    ran = record(f"out={paths.TRACE}")
    assert ran.returncode == 2
    assert "already exists" in ran.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="record needs root")
def test_a_new_recording_is_labelled_right(tmp_path):
    if not recorder_programs.are_unpacked(paths.cache(recorder_programs.FOLDER)):
        pytest.skip("the recorder's programs are not here; lab/install.py record gets them")
    ran = record("sessions=50", "seed=1", f"out={tmp_path / 'new.parquet'}")
    assert ran.returncode == 0, ran.stderr
    rows = read_flows(tmp_path / "new.parquet").columns.to_pylist()
    check_recording(rows)
    assert len(rows) >= 50
