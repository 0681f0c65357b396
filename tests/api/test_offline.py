import pyarrow.parquet as pq
import pytest

from commands import results
from made_up_flows import rows_of, table
from seglab import BadInput, Failure, classify, train


def test_a_trained_model_classifies_and_writes_only_where_it_is_told_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(table(rows_of(300)).columns, "flows.parquet")

    model = train("flows.parquet", "model.json", seed=1)
    result = classify(model, "flows.parquet")

    assert sorted(path.name for path in tmp_path.iterdir()) == ["flows.parquet", "model.json"]
    assert result.figures["accuracy"] == 1
    assert [row["predicted"] for row in result.flows] == ["sensitive", "moderate", "tolerant"] * 100
    with pytest.raises(BadInput, match="already exists"):
        train("flows.parquet", "model.json")


def test_classify_takes_the_keys_of_the_command(files, tmp_path):
    given = files / "model.json", files / "trace.parquet"

    result = classify(*given, out=tmp_path / "out")

    assert results(tmp_path / "out")[0] == result.figures
    with pytest.raises(Failure, match="flows is 12"):
        classify(*given, expect={"flows": 13})
    with pytest.raises(BadInput, match="did you mean timer"):
        classify(*given, "timr=5")
