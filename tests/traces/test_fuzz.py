from pathlib import Path


def test_damaged_files_are_read_or_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    from fuzz import fuzz

    outcomes = fuzz(tmp_path, seed=0, keep_going=lambda done: done < 1_000)
    assert all(outcomes[kind, end] for kind in ("capture", "flow csv", "label csv") for end in ("read", "refused"))
