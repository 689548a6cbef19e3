from benchmarks.filling import add_documents, open_collection
from pagehound.queries.groups import SLICE
from tests.console.driving import Console, scan, stack_of
from tests.layout.drawing import form, sheet


def test_groups_hold_unsorted_documents_by_their_first_page_with_content(service, name):
    client = Console(None, service, name)
    client.api("PUT", json={"read_text": False})
    assert client.api("GET", "/groups")["groups"] == []
    pages = {client.store(scan(1, copy)): 1 for copy in range(3)}
    pages[client.store(stack_of(sheet(), form(1)))] = 2
    client.store(stack_of(sheet()))
    client.store(scan(2))
    client.store(scan(1, 4), label="order")
    found = client.api("GET", "/groups")
    (group,) = found["groups"]
    assert {member["document_id"]: member["page"] for member in group["members"]} == pages
    assert (found["examined"], found["unsorted"], found["next_cursor"]) == (6, 6, None)


def test_a_large_pile_is_examined_a_slice_at_a_time(service, name):
    client, collection = (
        Console(None, service, name),
        open_collection(service, name, read_text=False),
    )
    oldest = {client.store(scan(1, copy)) for copy in range(3)}
    add_documents(collection, SLICE)
    newest = client.api("GET", "/groups")
    assert (newest["groups"], newest["examined"], newest["unsorted"]) == ([], SLICE, SLICE + 3)
    older = client.api("GET", "/groups", params={"cursor": newest["next_cursor"]})
    assert {member["document_id"] for member in older["groups"][0]["members"]} == oldest
    assert older["next_cursor"] is None
