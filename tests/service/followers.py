"""Other systems that follow a collection, written as the manual tells their authors to."""


def own_state(document):
    """Without what a view borrows from the examples, whose changes are changes of their own."""
    prediction = document["prediction"] and document["prediction"]["label"]
    kept = {name: document[name] for name in ("etag", "status", "label", "review", "metadata")}
    return kept | {"prediction": prediction, "parts": [part["id"] for part in document["parts"]]}


def everything(mailroom):
    """Documents and stacks, by id."""
    lists = (mailroom.get("/documents", stack=stack, limit=1000) for stack in (False, True))
    return {document["id"]: document for found in lists for document in found["documents"]}


class Replica:
    """A copy of the documents that the change feed alone keeps current."""

    def __init__(self, mailroom):
        self.mailroom, self.documents, self.place = mailroom, {}, {}

    def step(self, limit=1000):
        """Take one page of the feed, and return its changes."""
        feed = self.mailroom.get("/changes", limit=limit, **self.place)
        self.place = {"cursor": feed["next_cursor"]}
        last = {change["document_id"]: change["type"] for change in feed["changes"]}
        for document_id in (one for one, kind in last.items() if kind == "deleted"):
            self.documents.pop(document_id, None)
        if wanted := [one for one, kind in last.items() if kind != "deleted"]:
            found = self.mailroom.get("/documents", id=wanted, limit=1000)["documents"]
            self.documents |= {document["id"]: own_state(document) for document in found}
        return feed["changes"]

    def catch_up(self, limit=1000):
        while self.step(limit):
            pass
        return self.documents


class Receiver:
    """Files what a stream brings, and gives up what is withdrawn."""

    def __init__(self, mailroom, stream):
        self.mailroom, self.stream, self.held, self.place = mailroom, stream, {}, {}
        self.event_ids = set()

    def catch_up(self):
        while (found := self.mailroom.get(f"/streams/{self.stream}", **self.place))["events"]:
            self.place = {"cursor": found["next_cursor"]}
            for event in found["events"]:
                assert event["id"] not in self.event_ids
                self.event_ids.add(event["id"])
                document = event["data"]["document"]
                if event["type"] == "document.withdrawn":
                    self.held.pop(document["id"], None)
                else:
                    self.held[document["id"]] = document
        return self.held
