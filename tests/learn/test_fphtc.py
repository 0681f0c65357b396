import numpy as np
import pytest

from made_up_flows import rows_of, table
from seglab.errors import BadInput
from seglab.learn.cost import CostModel, fit_cost_model
from seglab.learn.drift import with_drift
from seglab.learn.header_tree import Examples, grow
from seglab.learn.labelling import label_flows
from seglab.learn.online import OnlinePolicy
from seglab.learn.scores import balanced_accuracy
from seglab.learn.settings import Settings, Watch
from seglab.learn.statistics import first_gaps
from seglab.learn.train import opinions, train
from seglab.limits import SERVICES
from seglab.model import store
from seglab.model.policy import leaves
from seglab.model.services import Services
from seglab.traces.read import read_flows
from seglab.traces.split import TEST, split_rows
from shared_data import DATA, needs_data

pytest.importorskip("lightgbm")


def services_of(flows):
    return np.array([SERVICES.index(label) for label in flows.labels], np.int32)


def first_services(policy, flows):
    return policy.service[leaves(policy, flows.headers)]


def score(policy, flows):
    return balanced_accuracy(services_of(flows), first_services(policy, flows))


@pytest.fixture(scope="module")
def iscx():
    flows = read_flows(DATA / "flows" / "iscx_cos.parquet")
    return flows, flows.take(np.flatnonzero(split_rows(flows) == TEST))


@pytest.fixture(scope="module")
def iscx_model(iscx):
    return train(iscx[0])


@pytest.fixture(scope="module")
def small_model():
    return train(table(rows_of(300)))


@pytest.mark.parametrize("has_split", [True, False])
def test_labels_that_were_not_asked_for_change_nothing(has_split):
    rows = [row | ({} if has_split else {"split": None}) for row in rows_of(400, silent=0.3, shared=0.3)]
    model = train(table(rows), Settings(labels=60))
    asked = set(model.training["labelled_rows"])
    assert len(asked) == model.training["labels"] == 60 and model.training["validation"]["flows"] == 6
    scrambled = [row if index in asked else row | {"label": f"junk{index}"} for index, row in enumerate(rows)]
    assert store.dumps(train(table(scrambled), Settings(labels=60))) == store.dumps(model)


@pytest.mark.parametrize("budget", [1, 2, 7, 79, 80, 5000])
def test_any_budget_is_spent_exactly(budget):
    data = label_flows(table(rows_of(90)), Settings(labels=budget))
    assert data.read.sum() == min(budget, 72) and len(data.labels) == 72


@pytest.mark.parametrize("teacher", ["lightgbm", "xgboost"])
def test_the_teacher_labels_rows_that_have_no_label(teacher):
    pytest.importorskip(teacher)
    rows = rows_of(600)
    partly = table([row if index < 90 else row | {"label": None} for index, row in enumerate(rows)])
    data = label_flows(partly, Settings(teacher=teacher))
    assert data.read.sum() == 72
    assert (np.array(data.classes)[data.labels] == table(rows).labels[data.rows]).mean() > 0.97


def test_gaps_stop_at_the_flows_end():
    flows = table([{"lengths": [60, -60, 60], "times_us": [0, 5, 12]}, {"lengths": [60], "times_us": [0]}])
    assert first_gaps(flows, 4).tolist() == [[0, 5, 7, 0], [0, 0, 0, 0]]


@needs_data
def test_a_thousand_labels_give_a_good_first_packet(iscx):
    flows, test = iscx
    found = []
    for seed in range(3):
        data = label_flows(flows, Settings(labels=1000, seed=seed))
        services = np.array(Services().indices(data.classes), np.int32)
        found.append(score(grow(data.flows.headers, data.examples.among(~data.held_out), services).policy, test))
    assert np.mean(found) >= 0.835


@needs_data
def test_the_final_service_beats_either_classifier(iscx, iscx_model):
    test, model = iscx[1], iscx_model
    said, truth = opinions(model, test), services_of(test)
    final = balanced_accuracy(truth, said.final(model.policy, model.services)[1])
    assert final > max(score(model.policy, test), balanced_accuracy(truth, model.services[said.verdict]))


def test_the_best_share_has_the_least_cost():
    model = CostModel(10_000, 0.7, 60.0, 8.0, 1e-5)
    shares = np.linspace(1e-4, 1, 10_000)
    assert model.best_share == pytest.approx(shares[np.argmin([model.cost(share) for share in shares])], abs=1e-4)
    assert CostModel(100, 0.7, 60.0, 8.0, 1e-9).best_share == 1
    assert CostModel(100, 0.7, 60.0, 8.0, 1e3).best_share == 0.01


def test_a_cost_model_is_recovered_from_its_curve():
    model, labels = CostModel(10_000, 0.7, 60.0, 8.0, 1e-5), [100, 300, 1000, 3000]
    fitted = fit_cost_model(10_000, labels, [model.error(count / 10_000) for count in labels], 1e-5)
    assert (fitted.rate, fitted.policy_capacity, fitted.teacher_capacity) == pytest.approx((0.7, 60, 8))


def replay(online, flows, sample, batch=100):
    """Feed the flows through whichever policy is current, and return the policies that came back."""
    random, policies = np.random.default_rng(0), []
    for start in range(0, len(flows), batch):
        part = flows.take(np.arange(start, min(start + batch, len(flows))))
        policies.append(
            online.observe(part, first_services(online.policy, part), random.random(len(part)) < sample, start)
        )
    return [policy for policy in policies if policy]


def test_a_drift_moves_the_servers_and_nothing_else(small_model):
    flows = table(rows_of(300, seed=1))
    drifting, _ = with_drift(flows, Services())
    before, after = drifting.take(np.arange(300)), drifting.take(np.arange(300, 600))
    assert score(small_model.policy, before) == 1
    assert (first_services(small_model.policy, after) == (services_of(after) + 1) % 3).all()
    originals = sorted(zip(flows.labels, flows.first_lengths().tolist(), strict=True))
    assert sorted(zip(after.labels, after.first_lengths().tolist(), strict=True)) == originals


@pytest.mark.parametrize(
    ("rows", "cause"), [(rows_of(9, headers=False), "addresses or ports"), (rows_of(9, ["tolerant"]), "at least two")]
)
def test_a_drift_needs_headers_and_services(rows, cause):
    with pytest.raises(BadInput, match=cause):
        with_drift(table(rows), Services())


def test_online_mode_waits_then_retrains_then_settles(small_model):
    online = OnlinePolicy(small_model, Watch(window=20))
    policies = replay(online, with_drift(table(rows_of(1200, seed=1)), Services())[0], 0.5, batch=40)
    events = [event for event in online.timeline if event.kind != "watched"]
    assert (events[0].kind, events[-1].kind) == ("fell", "settled") and 1200 < events[0].flows <= 1280
    assert len(policies) == sum(event.kind == "retrained" for event in events) and policies[-1] is online.policy
    assert online.timeline[-1].flows > events[-1].flows and online.timeline[-1].accuracy == 1


def test_a_threshold_out_of_reach_raises_one_alarm(small_model):
    online = OnlinePolicy(small_model, Watch(threshold=0.99))
    replay(online, table(rows_of(1500, seed=1, shared=0.5)), 0.5)
    assert [event.kind for event in online.timeline].count("fell") == 1


@needs_data
def test_online_mode_recovers_on_real_traffic(iscx, iscx_model):
    test = iscx[1]
    quiet = OnlinePolicy(iscx_model)
    assert replay(quiet, test.take(np.random.default_rng(0).permutation(len(test))), Watch().sample) == []

    drifting, _ = with_drift(iscx[0], Services())
    half, end = len(drifting) // 2, len(drifting) - 2000
    new, later = drifting.take(np.arange(half, end)), drifting.take(np.arange(end, len(drifting)))
    online = OnlinePolicy(iscx_model)
    replay(online, drifting.take(np.arange(half - 1000, end)), Watch().sample)
    from_the_start = grow(new.headers, Examples.certain(services_of(new)), np.arange(3, dtype=np.int32)).policy
    assert score(iscx_model.policy, later) < 0.4
    assert score(online.policy, later) >= score(from_the_start, later) - 0.03
