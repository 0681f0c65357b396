import dataclasses
from ipaddress import IPv4Address

import numpy as np
import pytest

from made_up_flows import rows_of, table
from seglab.learn import header_tree
from seglab.learn.header_tree import Examples, grow, roundest
from seglab.limits import POLICY_LEAVES
from seglab.model.policy import address_prefixes, leaves
from seglab.traces.table import IPV4_MAPPED, Headers, address_number

SERVICES = np.arange(3, dtype=np.int32)


def random_headers(count, seed):
    random = np.random.default_rng(seed)
    ipv4, ipv6 = (random.integers(1 << 32, size=count).tolist() for _ in range(2))
    addresses = sorted({IPV4_MAPPED | bits for bits in ipv4} | {0x2001 << 112 | bits for bits in ipv6[:20]})
    src, dst = random.integers(len(addresses), size=(2, count), dtype=np.int32)
    ports = random.choice([53, 80, 443, 5000, 50_000], (2, count)).astype(np.int32)
    return Headers(addresses, src, dst, *ports, random.choice([6, 17], count).astype(np.int32))


def noise_labels(count):
    return np.random.default_rng(1).integers(3, size=count, dtype=np.int32)


@pytest.mark.parametrize(("below", "above", "cut"), [(443, 5000, 4096), (7, 8, 8), (8, 9, 9), (80, 127, 96)])
def test_roundest(below, above, cut):
    assert roundest(below, above) == cut


def test_subnets_are_cut_at_their_edges():
    flows = table(rows_of(90))
    policy = grow(flows.headers, Examples.certain(np.tile(SERVICES, 30)), SERVICES).policy
    assert policy.cuts == ([address_number("198.18.1.0"), address_number("198.18.2.0")], [], [], [])
    assert policy.label[leaves(policy, flows.headers)].tolist() == [0, 1, 2] * 30


def test_the_policy_gives_each_training_flow_its_class_and_replies_the_same_leaf(monkeypatch):
    monkeypatch.setattr(header_tree, "LEAST_GAIN", 0)
    headers, labels = random_headers(60, 0), noise_labels(60)
    policy = grow(headers, Examples.certain(labels), SERVICES).policy
    assert (policy.label[leaves(policy, headers)] == labels).all()
    fresh = random_headers(2000, 1)
    replies = dataclasses.replace(fresh, src=fresh.dst, dst=fresh.src, src_port=fresh.dst_port, dst_port=fresh.src_port)
    assert (leaves(policy, fresh) == leaves(policy, replies)).all()


def test_leaves_that_fit_only_noise_are_pruned():
    flows = table(rows_of(1500, shared=0.5))
    policy = grow(flows.headers, Examples.certain(np.tile(SERVICES, 500)), SERVICES).policy
    assert 4 <= len(policy.label) <= 8


@pytest.mark.parametrize("most", [1, 2])
def test_the_user_may_ask_for_fewer_leaves(most):
    examples = Examples.certain(np.tile(SERVICES, 100))
    assert len(grow(table(rows_of(300)).headers, examples, SERVICES, most_leaves=most).policy.label) == most


def test_a_full_tree_gives_way_to_the_prefix_budget(monkeypatch):
    monkeypatch.setattr(header_tree, "MOST_TO_PRUNE", 0)
    headers, examples = random_headers(3000, 0), Examples.certain(noise_labels(3000))
    assert len(grow(headers, examples, SERVICES).policy.label) == POLICY_LEAVES
    monkeypatch.setattr(header_tree, "ADDRESS_PREFIXES", 100)
    policy = grow(headers, examples, SERVICES).policy
    assert 50 < max(len(address_prefixes(cuts)) for cuts in policy.cuts[:2]) <= 100


def test_prefixes_cover_ipv4_with_the_right_codes():
    cuts = [1, address_number("10.0.0.0"), address_number("10.0.1.3"), address_number("2001:db8::")]
    prefixes = address_prefixes(cuts)
    assert sum(prefix.num_addresses for prefix, _ in prefixes) == 1 << 32
    for text, code in {"0.0.0.0": 1, "9.255.255.255": 1, "10.0.1.2": 2, "10.0.1.3": 3, "255.255.255.255": 3}.items():
        assert [found for prefix, found in prefixes if IPv4Address(text) in prefix] == [code]


def test_no_headers_give_one_leaf_of_the_commonest_class_and_service():
    labels = np.array([0] * 3 + [1] * 3 + [2] * 4, np.int32)
    headers = table(rows_of(10, headers=False)).headers
    policy = grow(headers, Examples.certain(labels), np.array([2, 2, 0], np.int32)).policy
    assert (policy.cuts, policy.label.tolist(), policy.service.tolist()) == (([], [], [], []), [2], [2])
