import pytest

from seglab.errors import BadInput
from seglab.model.services import Services, Treatment, read_services


@pytest.fixture
def services(tmp_path):
    def services(content):
        (tmp_path / "services.yaml").write_text(content)
        return read_services(tmp_path / "services.yaml")

    return services


def test_defaults():
    assert Services().treatments == {
        "sensitive": Treatment(46, 0, 0.4, "delay"),
        "moderate": Treatment(18, 1, 0.3, "hops"),
        "tolerant": Treatment(8, 2, 0.3, "capacity"),
    }


def test_classes_map_in_any_letter_case_and_unmapped_ones_get_one_notice(services, capsys):
    mapping = services("Classes:\n  VoIP: Sensitive\n  no: tolerant\n  007: tolerant\n")
    assert mapping.indices(["voip", "no", "007", "Tolerant", "web", "mail"]) == [0, 2, 2, 2, 1, 1]
    assert mapping.indices(["web"]) == [1]
    (line,) = capsys.readouterr().err.splitlines()
    assert "mail, web: treated as moderate" in line


def test_a_treatment_changes_only_what_is_given(services):
    treatments = services("services:\n  Tolerant: {DSCP: 10, path: Hops}\n").treatments
    assert treatments == {**Services().treatments, "tolerant": Treatment(10, 2, 0.3, "hops")}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("voip: sensitive", "unknown section 'voip'"),
        ("classes: [voip]", "`name: value` line for each class"),
        ("classes: {voip: sensitiv}", "did you mean sensitive"),
        ("classes: {sensitive: [voip]}", "class sensitive needs one of"),
        ("classes: {a: tolerant, A: moderate}", "class A is given twice"),
        ("services: {gold: {}}", "unknown service 'gold'"),
        ("services: {tolerant: {dcsp: 1}}", "did you mean tolerant.dscp"),
        ("services: {tolerant: {dscp: 64}}", "tolerant.dscp must be at most 63"),
        ("services: {tolerant: {dscp: 46}}", "a dscp of its own"),
        ("services: {tolerant: {share: 0.5}}", "add up to 1.2"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(content, problem, services):
    with pytest.raises(BadInput, match=rf"services\.yaml: .*{problem}"):
        services(content)
