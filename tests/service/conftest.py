import json

import pytest

from tests.service.pages import page, saved


class Mailroom:
    """One collection of the shared service. Calls check their status, and return the JSON."""

    def __init__(self, service, name):
        self.service, self.name, self.url = service, name, f"/v1/collections/{name}"

    def call(self, method, path="", status=200, **options):
        response = self.service.client.request(method, self.url + path, **options)
        assert response.status_code == status, response.text
        return response.json() if "json" in response.headers.get("content-type", "") else response

    def get(self, path="", status=200, /, **params):
        return self.call("GET", path, status, params=params or None)

    def configure(self, **settings):
        self.call("PUT", json=settings)
        return self.service.settle(self.name)

    def send(self, *contents, status=200, filename="scan.png", **fields):
        if "metadata" in fields and not isinstance(fields["metadata"], str):
            fields["metadata"] = json.dumps(fields["metadata"])
        files = [("file", (filename, content)) for content in contents]
        params = {"wait": status != 202}
        return self.call("POST", "/documents", status, files=files, data=fields, params=params)

    def add(self, *images, **fields):
        """Upload the images as one file, wait, and return its document."""
        return self.send(saved(*images), **fields)["documents"][0]

    def teach(self, *kinds, **fields):
        for kind in kinds:
            self.send(*(saved(page(kind, -seed)) for seed in (1, 2, 3)), label=kind, **fields)

    def ask(self, path, *images, status=200, **params):
        return self.call("POST", path, status, files={"file": saved(*images)}, params=params)

    def patch(self, document, status=200, **changes):
        return self.call("PATCH", f"/documents/{document['id']}", status, json=changes)

    def delete(self, document):
        self.call("DELETE", f"/documents/{document['id']}")

    def again(self, document):
        return self.get(f"/documents/{document['id']}")

    def ids(self, **params):
        if "filter" in params:
            params["filter"] = json.dumps(params["filter"])
        return [document["id"] for document in self.get("/documents", **params)["documents"]]

    def found(self, q, **params):
        return [hit["document_id"] for hit in self.get("/search", q=q, **params)["hits"]]

    def route(self, name, status=200, **route):
        return self.call("PUT", f"/routes/{name}", status, json={"to": {"stream": name}} | route)

    def events(self, stream):
        return self.get(f"/streams/{stream}")["events"]


@pytest.fixture
def mailroom(service, name):
    room = Mailroom(service, name)
    room.call("PUT")
    return room


@pytest.fixture
def archive(mailroom):
    """A collection that does not read, which is much quicker."""
    mailroom.configure(read_text=False)
    return mailroom
