from tests.operations.faults import FAULTS
from tests.operations.inspection import STREAM, WEBHOOKS, event_faults
from tests.operations.receiver import Call
from tests.operations.simulated_user import FORMS, Entry
from tests.operations.survival import survive


def test_one_fault_of_every_kind_loses_nothing(tmp_path):
    report = survive(tmp_path / "data", faults=len(FAULTS), seed=0)
    assert {name: found for name, found in report.findings.items() if found} == {}
    assert report.struck.total() >= len(FAULTS) - 4
    assert sum(entry.deleted for entry in report.entries) >= 5
    assert len({call.document for call in report.calls if call.accepted}) >= 100
    assert not all(call.accepted for call in report.calls)


def test_the_inspection_sees_a_lost_event_and_one_with_two_ids():
    entries = [Entry(FORMS, b"", id="one")]
    calls = [Call(route, "classified", route, "one", True) for route in (*WEBHOOKS, STREAM)]
    assert list(event_faults(entries, calls).values()) == [[], []]
    lost, doubled = event_faults(entries, [calls[0]._replace(accepted=False), *calls[1:]]).values()
    assert lost
    assert not doubled
    lost, doubled = event_faults(entries, [*calls, calls[0]._replace(id="another")]).values()
    assert doubled
    assert not lost
