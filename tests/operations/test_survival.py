from tests.operations.faults import FAULTS
from tests.operations.survival import survive


def test_one_fault_of_every_kind_loses_nothing(tmp_path):
    outcome = survive(tmp_path / "data", faults=len(FAULTS), seed=0)
    assert {name: found for name, found in outcome.findings.items() if found} == {}
    assert outcome.struck.total() >= len(FAULTS) - 4
    assert sum(entry.deleted for entry in outcome.entries) >= 5
    assert len({call.document for call in outcome.calls if call.accepted}) >= 100
    assert not all(call.accepted for call in outcome.calls)
