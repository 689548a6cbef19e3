"""Documents that a running service has read once, and of which any can be made the examples."""

from benchmarks.timing import ok


class Uploaded:
    def __init__(self, service, name, samples, **settings):
        self.client, self.url = service.client, f"/v1/collections/{name}"
        ok(self.client.put(self.url, json=settings))
        self._ids, self._examples = {}, []
        for sample in samples:
            answer = ok(self.client.post(f"{self.url}/documents", files={"file": sample.file()}))
            self._ids[sample] = answer.json()["documents"][0]["id"]
        assert not service.settle(name, seconds=7200)["failed"]

    def teach(self, examples):
        """Make these (label, sample) the only examples."""
        if self._examples:
            self._change(self._examples, example=False)
        for label in dict(examples):
            self._change([s for own, s in examples if own == label], label=label, example=True)
        self._examples = [sample for _, sample in examples]

    def classify(self, sample):
        return self._get(sample, "classification").json()

    def text(self, sample, page=1):
        return self._get(sample, f"pages/{page}/text?format=txt").text

    def _get(self, sample, path):
        return ok(self.client.get(f"{self.url}/documents/{self._ids[sample]}/{path}"))

    def _change(self, samples, **changes):
        ids = [self._ids[sample] for sample in samples]
        ok(self.client.patch(f"{self.url}/documents", json={"ids": ids, **changes}))
