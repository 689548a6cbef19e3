"""A seeded run of faults under load. The seed fixes what is done, though not how it interleaves."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx
import psutil

from pagehound.jobs.types import ForgetDelivery
from pagehound.pipeline.refit import FIRST_FIT_PAGES
from tests.operations.clerk import FORMS, LETTERS, PATIENCE_SECONDS, Clerk, Entry
from tests.operations.faults import FAULTS
from tests.operations.inspection import STREAM, WEBHOOKS, inspect
from tests.operations.premises import open_premises
from tests.operations.receiver import flapping_receiver
from tests.operations.scans import bundles
from tests.operations.states import owed_jobs
from tests.serving import until

_STEPS_A_FAULT = 4


@dataclass
class Outcome:
    injected: Counter = field(default_factory=Counter)
    struck: Counter = field(default_factory=Counter)
    """Of those injected, how many met work in hand."""
    entries: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)
    findings: dict = field(default_factory=dict)


def survive(folder, faults, seed):
    """Every kind of fault comes once, in a shuffled order, before any comes again."""
    chance, outcome = random.Random(seed), Outcome()
    rounds = range(0, faults, len(FAULTS))
    plan = [name for _ in rounds for name in chance.sample(list(FAULTS), len(FAULTS))][:faults]
    with (
        open_premises(folder) as premises,
        flapping_receiver(seed) as receiver,
        httpx.Client(base_url=premises.service.url, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor() as pool,
    ):
        own, *others = clerks = [Clerk(client, f"{seed} {number}") for number in range(3)]
        _set_up(own, receiver.url)
        for name in plan:
            working = [pool.submit(clerk.work, _STEPS_A_FAULT) for clerk in others]
            outcome.struck[name] += FAULTS[name](premises, own, chance)
            outcome.injected[name] += 1
            for work in working:
                work.result()
            own.ask("GET", "/readyz")
        receiver.flapping = False
        outcome.statuses = sum((clerk.statuses for clerk in clerks), Counter())
        outcome.entries = [entry for clerk in clerks for entry in clerk.entries]
        outcome.calls = receiver.calls
        outcome.findings["Documents, events or jobs pending for ever"] = _drain(premises, own)
        outcome.findings |= inspect(premises, own, outcome.entries, receiver.calls)
        outcome.findings["Stray processes"] = _stop(premises)
    return outcome


def _set_up(clerk, webhook):
    """Enough pages for an embedding, so that a change of `bits` brings a refit."""
    clerk.ask("PUT", FORMS, json={"read_text": False})
    clerk.ask("PUT", LETTERS)
    files = bundles(FIRST_FIT_PAGES, "stock")
    clerk.upload([Entry(FORMS, content, routed=False) for _, (_, content) in files])
    until(lambda: clerk.ask("GET", FORMS).json()["code_bits"], PATIENCE_SECONDS, 0.2)
    for name in WEBHOOKS:
        clerk.ask("PUT", f"{FORMS}/routes/{name}", json={"to": {"webhook": webhook}})
    clerk.ask("PUT", f"{FORMS}/routes/{STREAM}", json={"to": {"stream": STREAM}})


def _drain(premises, clerk):
    """What is still owed when all is done or patience is at an end."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        clerk.ask("GET", "/readyz")
        owed = [job for job in owed_jobs(premises.store.redis) if type(job) is not ForgetDelivery]
        for path in (f"{FORMS}/deliveries?status=pending", f"{FORMS}/deliveries?status=failed"):
            owed += clerk.ask("GET", path).json()["deliveries"]
        owed += (p for p in (FORMS, LETTERS) if clerk.ask("GET", p).json()["counts"]["pending"])
        if not owed or time.monotonic() > deadline:
            return owed
        time.sleep(0.5)


def _stop(premises):
    """Processes that the supervisor does not know of, and any that outlive it."""
    supervisor, found = psutil.Process(premises.service.process.pid), premises.processes()
    known = {supervisor, *supervisor.children(recursive=True)}
    strays = [process for process in found if process not in known and process.is_running()]
    premises.stop()
    return strays + psutil.wait_procs(premises.processes(), timeout=10)[1]
