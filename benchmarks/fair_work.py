"""Whether small requests stay quick beside large ones, and whether work grows only with its size.

`SCALE=0.1` makes every size a tenth, for a quick look.
"""

import io
import json
import os
import random
import secrets
import string
import struct
import tempfile
import time
from itertools import cycle
from pathlib import Path
from statistics import median

from msgspec.structs import replace
from PIL import Image
from redis import Redis

from benchmarks import filling
from benchmarks.report import table
from benchmarks.timing import milliseconds, ok, resident, seconds, upload
from pagehound.metadata import sortable_entries
from pagehound.routing.rules import When
from pagehound.store.collection import stage_record
from pagehound.store.removal import DROPPING
from tests.service.pages import page, saved, word
from tests.serving import serve, until

SCALE = float(os.environ.get("SCALE", "1"))
BATCH, STORED, ROUTES, STACK_PAGES, LONG_FILE, COLLECTIONS, TAGGED = (
    round(size * SCALE) for size in (300, 600, 2000, 20, 800, 10_000, 10_000)
)
PROBES = 5  # single pages that are timed
TAGS = 100  # metadata values of each tagged document
MAX_PENDING = STORED * 2 // 3
"""Below `STORED`, so that uploads would be refused if reopened documents counted."""
IDLE_SECONDS = 10
HEADER = "What", "Measured", "Target"


def url(name, path=""):
    return f"/v1/collections/{name}{path}"


def create(service, name, **settings):
    ok(service.client.put(url(name), json=settings))


def counts(service, name):
    return ok(service.client.get(url(name))).json()["counts"]


def send(service, name, content, *, wait=True, **fields):
    """A new `external_id` has the same bytes processed again."""
    return service.client.post(
        url(name, "/documents"),
        params={"wait": wait},
        files={"file": content},
        data={"external_id": secrets.token_hex(8), **fields},
    )


def seconds_to_ready(service, name, paths):
    """The median, for files that are sent one after another."""

    def ready(path):
        (document,) = ok(send(service, name, path.read_bytes())).json()["documents"]
        assert document["status"] == "ready"

    return median(milliseconds(ready, paths)) / 1000


def behind_a_batch(service, scans):
    probes, batch = scans[:PROBES], scans[PROBES:][:BATCH]
    for name in ("busy", "quiet"):
        create(service, name)
    seconds_to_ready(service, "quiet", probes[:2])
    alone = seconds_to_ready(service, "quiet", probes)
    yield "One page alone, s", alone, ""
    files = [("file", (path.name, path.read_bytes())) for path in batch]
    ok(service.client.post(url("busy", "/documents"), files=files))
    for name, where in (("busy", "the same"), ("quiet", "another")):
        ratio = seconds_to_ready(service, name, probes) / alone
        yield f"Behind a batch of {BATCH} in {where} collection, times alone", ratio, 3
    ok(send(service, "busy", saved(page("claim")), wait=False, label="claim"))
    (document,) = ok(send(service, "busy", saved(page("claim", 1)))).json()["documents"]
    counted = "claim" in json.dumps(document["prediction"])
    yield "An example sent just before counts for it", "yes" if counted else "no", "yes"
    yield "Pages of the batch still waiting by then", counts(service, "busy")["pending"], ""
    ok(service.client.delete(url("busy")))

    create(service, "archive", read_text=False)
    for at in range(0, STORED, MAX_PENDING // 2):
        upload(service, "archive", scans[PROBES:][at : at + MAX_PENDING // 2])
    create(service, "archive", read_text=True)
    until(lambda: counts(service, "archive")["pending"])
    # A refusal fails the benchmark.
    ratio = seconds_to_ready(service, "archive", probes) / alone
    yield f"While reading is turned on for {STORED} stored pages, times alone", ratio, 3
    ok(service.client.delete(url("archive")))


def add_text_routes(service, name):
    """One route asks for a common word, and the others for made-up names and numbers.

    The others are written straight into the store, in one step.
    """
    collection, chance = filling.open_collection(service, name), random.Random(1)
    body = {"when": {"text": "the"}, "to": {"stream": "matched"}}
    ok(service.client.put(url(name, "/routes/common"), json=body))
    collection.reload()
    routes = list(collection.record.routes)
    for number in range(1, ROUTES):
        made_up = "".join(chance.choices(string.ascii_lowercase, k=chance.randint(6, 10)))
        text = (made_up, f'"{made_up} company"', str(chance.randrange(10**7, 10**8)))[number % 3]
        routes.append(
            replace(routes[0], name=f"r{number}", when=When(text=text), serial=number + 1)
        )
    collection.transact(lambda t: stage_record(t, replace(collection.record, routes=tuple(routes))))


def with_text_routes(service, scans):
    file, (first, *others) = io.BytesIO(), map(Image.open, scans[:STACK_PAGES])
    first.save(file, "TIFF", save_all=True, append_images=others, compression="group4")

    def process(name):
        ok(send(service, name, file.getvalue(), wait=False, split="page"))
        assert service.settle(name)["documents"] == STACK_PAGES

    def correct(document):
        path = url("routed", f"/documents/{document['id']}")
        ok(service.client.patch(path, json={"label": "letter"}))

    create(service, "unrouted")
    add_text_routes(service, "routed")
    without, routed = (seconds(lambda: process(name)) for name in ("unrouted", "routed"))  # noqa: B023
    assert ok(service.client.get(url("routed", "/streams/matched"))).json()["events"]
    yield f"A stack of {STACK_PAGES} pages without routes, s", without, ""
    yield f"The same with {ROUTES:,} text routes, times that", routed / without, 2
    parts = ok(service.client.get(url("routed", "/documents"))).json()["documents"]
    corrections = milliseconds(correct, parts)
    yield "Correcting a part's label with those routes: median, ms", median(corrections), 100
    yield "The slowest correction, ms", corrections.max(), ""


def broad_filter(service, redis):
    collection = filling.open_collection(service, "tagged", read_text=False)
    filling.add_documents(collection, TAGGED)
    entries = sortable_entries({"tags": list(range(TAGS))})
    for number in range(1, TAGGED + 1):
        suffix = struct.pack(">I", number)
        redis.zadd(collection.prefix + "metadata", {entry + suffix: 0 for entry in entries})
    ok(service.client.get(url("tagged", "/documents")))
    redis.config_set("slowlog-log-slower-than", 100)
    redis.config_set("slowlog-max-len", 100_000)
    redis.slowlog_reset()

    def ask():
        params = {"filter": json.dumps({"metadata.tags": {"gte": 0}})}
        assert ok(service.client.get(url("tagged", "/documents"), params=params)).json()[
            "documents"
        ]

    answer = seconds(ask)
    longest = max(entry["duration"] for entry in redis.slowlog_get(100_000)) / 1000
    yield f"A filter that matches {TAGGED * TAGS:,} values: longest Redis command, ms", longest, 20
    yield "Its whole answer, s", answer, ""
    ok(service.client.delete(url("tagged")))


def long_files(service, redis):
    """Each page holds one word, so that bookkeeping is a large share of the work."""

    def cost_a_page(length):
        name, content = f"long-{length}", saved(*(word(f"Page {at}") for at in range(length)))
        create(service, name)
        before, started = redis.info("stats")["total_net_output_bytes"], time.perf_counter()
        ok(send(service, name, content, wait=False))
        until(lambda: not counts(service, name)["pending"], 600, pause=0.1)
        elapsed = time.perf_counter() - started
        sent = redis.info("stats")["total_net_output_bytes"] - before
        assert counts(service, name)["words"] >= length
        return elapsed / length, sent / length

    short, long = cost_a_page(LONG_FILE // 8), cost_a_page(LONG_FILE)
    what = f"A page of a file of {LONG_FILE}, against one of {LONG_FILE // 8}"
    yield f"{what}: time", long[0] / short[0], "about 1"
    yield f"{what}: bytes read from Redis", long[1] / short[1], "about 1"


def idle_share(service):
    """The percentage of one core that the service's own processes and Redis use at rest."""
    roles = "api", "descriptor", "crf", "delivery", "redis"
    processes = [service.child(role) for role in roles]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_SECONDS)
    return 100 * (sum(sum(p.cpu_times()[:2]) for p in processes) - before) / IDLE_SECONDS


def use(service, name):
    ok(service.client.get(url(name, "/documents")))
    ok(service.client.get(url(name, "/search"), params={"q": "invoice"}))
    ok(service.client.get(url(name, "/labels")))


def list_all(service):
    names, params = [], {"limit": 100}
    while True:
        answer = ok(service.client.get("/v1/collections", params=params)).json()
        names += (collection["name"] for collection in answer["collections"])
        if not answer["next_cursor"]:
            return names
        params["cursor"] = answer["next_cursor"]


def many_collections(folder):
    names = [f"tenant-{number:05}" for number in range(COLLECTIONS)]
    used = names[: COLLECTIONS // 10]
    with serve(folder, log_level="warning") as service:
        create(service, names[0])
        use(service, names[0])
        front_end = service.child("api")
        before = resident(front_end)
        yield (
            "Creating one: median, ms",
            median(milliseconds(lambda n: create(service, n), names)),
            "",
        )
        created = resident(front_end)
        for name in used:
            use(service, name)
        yield "A front end's memory for each, KB", (created - before) / len(names) / 1000, 20
        after_use = (resident(front_end) - created) / len(used) / 1000
        yield "More for each that has been listed and searched, KB", after_use, 20
        started = time.perf_counter()
        assert list_all(service) == names
        yield "Listing all, 100 at a time, s", time.perf_counter() - started, ""
        yield "`GET /metrics`, s", seconds(lambda: ok(service.client.get("/metrics"))), ""
        yield "All processes at rest, % of one core", idle_share(service), ""
    started = time.perf_counter()
    with serve(folder, log_level="warning") as service, Redis.from_url(service.redis_url) as redis:
        yield "Restart until ready, s", time.perf_counter() - started, 10
        deletions = milliseconds(lambda name: ok(service.client.delete(url(name))), names)
        yield "Deleting one: median, ms", median(deletions), ""
        cleared = seconds(lambda: until(lambda: not redis.exists(DROPPING)))
        yield "From the last deletion until all are cleared away, s", cleared, ""


def distinct_scans(data, folder, count):
    """Tobacco800's pages, repeated with other trailing bytes so that none is a duplicate."""
    for number, path in zip(range(count), cycle(sorted(data.glob("tobacco800/*.tif*")))):
        copy = folder / f"{number}.tif"
        copy.write_bytes(path.read_bytes() + b"%d" % number)
        yield copy


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        scans = list(distinct_scans(data, Path(scratch), PROBES + STORED))
        with (
            serve(Path(scratch) / "work", max_pending=MAX_PENDING) as service,
            Redis.from_url(service.redis_url) as redis,
        ):
            table("Waiting behind other work", HEADER, behind_a_batch(service, scans))
            table("Text routes", HEADER, with_text_routes(service, scans))
            rows = [*long_files(service, redis), *broad_filter(service, redis)]
            table("Long files and broad filters", HEADER, rows)
        table(
            f"{COLLECTIONS:,} empty collections", HEADER, many_collections(Path(scratch) / "many")
        )
