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
from tests.operations.faults import FAULTS
from tests.operations.inspection import STREAM, WEBHOOKS, inspect
from tests.operations.installation import open_installation
from tests.operations.receiver import flapping_receiver
from tests.operations.scans import bundles
from tests.operations.simulated_user import FORMS, LETTERS, PATIENCE_SECONDS, Entry, SimulatedUser
from tests.operations.states import enqueued_jobs
from tests.serving import until

_STEPS_A_FAULT = 4


@dataclass
class SurvivalReport:
    injected: Counter = field(default_factory=Counter)
    struck: Counter = field(default_factory=Counter)
    """Of those injected, how many met work in hand."""
    entries: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)
    findings: dict = field(default_factory=dict)


def survive(folder, faults, seed):
    """Every kind of fault comes once, in a shuffled order, before any comes again."""
    chance, report = random.Random(seed), SurvivalReport()
    rounds = range(0, faults, len(FAULTS))
    plan = [name for _ in rounds for name in chance.sample(list(FAULTS), len(FAULTS))][:faults]
    with (
        open_installation(folder) as installation,
        flapping_receiver(seed) as receiver,
        httpx.Client(base_url=installation.service.url, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor() as pool,
    ):
        own, *others = users = [SimulatedUser(client, f"{seed} {number}") for number in range(3)]
        _set_up(own, receiver.url)
        for name in plan:
            working = [pool.submit(user.work, _STEPS_A_FAULT) for user in others]
            report.struck[name] += FAULTS[name](installation, own, chance)
            report.injected[name] += 1
            for work in working:
                work.result()
            own.ask("GET", "/readyz")
        receiver.flapping = False
        report.statuses = sum((user.statuses for user in users), Counter())
        report.entries = [entry for user in users for entry in user.entries]
        report.calls = receiver.calls
        report.findings["Documents, events or jobs pending for ever"] = _drain(installation, own)
        report.findings |= inspect(installation, own, report.entries, receiver.calls)
        report.findings["Stray processes"] = _stop(installation)
    return report


def _set_up(user, webhook):
    """Enough pages for an embedding, so that a change of `bits` brings a refit."""
    user.ask("PUT", FORMS, json={"read_text": False})
    user.ask("PUT", LETTERS)
    files = bundles(FIRST_FIT_PAGES, "stock")
    user.upload([Entry(FORMS, content, routed=False) for _, (_, content) in files])
    until(lambda: user.ask("GET", FORMS).json()["code_bits"], PATIENCE_SECONDS, 0.2)
    for name in WEBHOOKS:
        user.ask("PUT", f"{FORMS}/routes/{name}", json={"to": {"webhook": webhook}})
    user.ask("PUT", f"{FORMS}/routes/{STREAM}", json={"to": {"stream": STREAM}})


def _drain(installation, user):
    """What is still unfinished when the queues are empty or the time is up."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        user.ask("GET", "/readyz")
        unfinished = [
            job
            for job in enqueued_jobs(installation.store.redis)
            if type(job) is not ForgetDelivery
        ]
        for path in (f"{FORMS}/deliveries?status=pending", f"{FORMS}/deliveries?status=failed"):
            unfinished += user.ask("GET", path).json()["deliveries"]
        unfinished += (
            p for p in (FORMS, LETTERS) if user.ask("GET", p).json()["counts"]["pending"]
        )
        if not unfinished or time.monotonic() > deadline:
            return unfinished
        time.sleep(0.5)


def _stop(installation):
    """Processes that the supervisor does not know of, and any that outlive it."""
    supervisor, found = psutil.Process(installation.service.process.pid), installation.processes()
    known = {supervisor, *supervisor.children(recursive=True)}
    strays = [process for process in found if process not in known and process.is_running()]
    installation.stop()
    return strays + psutil.wait_procs(installation.processes(), timeout=10)[1]
