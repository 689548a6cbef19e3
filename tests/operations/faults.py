"""Things that go wrong. Each returns whether it happened while work was in progress."""

import socket
import time
from contextlib import suppress
from functools import partial

import psutil
from redis import RedisError

from pagehound.store.collection import Collection
from tests.operations.faulty_decoders import sitecustomize as faulty_decoders
from tests.operations.scans import tiff
from tests.operations.simulated_user import FORMS, PATIENCE_SECONDS, Entry
from tests.serving import until

_AIM_SECONDS = 20
_SEALING_SECONDS = 4


def _watch_for(condition, seconds=_AIM_SECONDS):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(RedisError):
            if condition():
                return True
        time.sleep(0.002)
    return False


def _has_job(installation, queue):
    return installation.store.redis.keys(f"ph:*:jobs:{queue}:leases")


def _victim(installation, role):
    if role == "supervisor":
        return psutil.Process(installation.service.process.pid)
    return installation.service.child(role)


def _kill(installation, role, victim):
    with suppress(psutil.NoSuchProcess):
        victim.kill()
    if role == "supervisor":
        installation.service.process.wait()
        until(lambda: not installation.processes(), 30)
        installation.start()


def kill(role, installation, user, chance):
    queue, victim = (
        role if role in ("crf", "delivery") else "descriptor",
        _victim(installation, role),
    )
    user.send_letter() if role == "crf" else user.send_forms()
    struck = _watch_for(partial(_has_job, installation, queue))
    time.sleep(chance.uniform(0, 0.02))
    _kill(installation, role, victim)
    return struck


def kill_in_refit(role, installation, user, chance):
    """After the new embedding has been announced, while the stored pages are being encoded."""

    def settled():
        found = user.ask("GET", FORMS).json()
        return found["code_bits"] == found["bits"] and found["bits"]

    bits = until(settled, PATIENCE_SECONDS, 0.2)
    collection, victim = Collection(installation.store, name="forms"), _victim(installation, role)
    user.ask("PUT", FORMS, json={"bits": chance.choice(sorted({64, 128, 256} - {bits}))})

    def begun():
        collection.reload()
        return collection.record.next_embedding or collection.record.embedding_bits != bits

    struck = _watch_for(begun) and collection.record.next_embedding is not None
    _kill(installation, role, victim)
    return struck


def kill_in_sealing(role, installation, user, chance, *, merging=False):
    """While a segment has been announced or written, and is not yet in the manifest.

    A merge is told from a first sealing by there being no unsealed page.
    """
    redis, victim = installation.store.redis, _victim(installation, role)
    prefix = Collection(installation.store, name="letters").prefix

    def begun():
        pipeline = redis.pipeline().exists(prefix + "segments:drafts")
        drafting, unsealed = pipeline.exists(prefix + "words:unsealed").execute()
        return drafting and not (merging and unsealed)

    for _ in range(4):
        user.send_letter()
        if struck := _watch_for(begun, _SEALING_SECONDS):
            break
    _kill(installation, role, victim)
    return struck


def spoil_copy(installation, user, chance, *, remove):
    """One of the segment files that the front end has mapped."""
    user.send_letter()
    copies = until(lambda: sorted(installation.disk.glob("copies/*/*/segments/*_????????")))
    copy = chance.choice(copies)
    with suppress(FileNotFoundError):
        if remove:
            copy.unlink()
        else:
            with copy.open("r+b") as file:
                file.write(chance.randbytes(copy.stat().st_size))
        return True
    return False


def fill_disk(installation, user, chance):
    refused = 0
    try:
        for _ in range(12):
            installation.fill_disk()
            entry = Entry(FORMS, tiff(user.new_form()))
            user.upload([entry], insist=False)
            refused += entry.id is None
            # Enough to overflow the last block of the append-only file.
            padding = {"when": {"label": chance.randbytes(40).hex()}, "to": {"stream": "unused"}}
            user.ask("PUT", f"{FORMS}/routes/padding", json=padding, insist=False)
            time.sleep(0.1)
    finally:
        installation.free_disk()
    return refused > 0


def crash_on_opening(installation, user, chance):
    file = tiff(user.new_form(width=faulty_decoders.CRASH_ON_OPENING))
    reply = user.ask("POST", f"{FORMS}/documents", files={"file": file}, expect=[422])
    return reply.json()["code"] == "decoder_failed"


def spoil_decoding(width, installation, user, chance):
    """Beside a sound file in the same request, which must get through."""
    spoilt = Entry(FORMS, tiff(user.new_form(width=width)), status="failed")
    user.upload([spoilt, Entry(FORMS, tiff(user.new_form()))])
    until(lambda: user.ask("GET", spoilt.path).json()["error"], PATIENCE_SECONDS, 0.2)
    return True


def drop_connection(installation, user, chance):
    """The file is whole, but its request is not. It is large enough to be spooled to disk."""
    content = tiff(user.new_form()) + bytes(chance.choice([0, 6 * 2**20]))
    request = user.client.build_request("POST", f"{FORMS}/documents", files={"file": content})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    whole = f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    with socket.create_connection(("127.0.0.1", installation.port)) as connection:
        connection.sendall(whole[: -chance.choice([1, 50, len(content) // 2])])
    return True


FAULTS = {
    "kill -9 of the front end": partial(kill, "api"),
    "kill -9 of the descriptor worker": partial(kill, "descriptor"),
    "kill -9 of the CRF worker": partial(kill, "crf"),
    "kill -9 of the delivery worker": partial(kill, "delivery"),
    "kill -9 of Redis": partial(kill, "redis"),
    "kill -9 of the descriptor worker in a refit": partial(kill_in_refit, "descriptor"),
    "kill -9 of Redis in a refit": partial(kill_in_refit, "redis"),
    "kill -9 of the supervisor in a refit": partial(kill_in_refit, "supervisor"),
    "kill -9 of the descriptor worker in a seal": partial(kill_in_sealing, "descriptor"),
    "kill -9 of the descriptor worker in a merge": partial(
        kill_in_sealing, "descriptor", merging=True
    ),
    "a damaged copy of a segment": partial(spoil_copy, remove=False),
    "a missing copy of a segment": partial(spoil_copy, remove=True),
    "a full disk": fill_disk,
    "a file that crashes its decoder on upload": crash_on_opening,
    "a page that crashes its decoder": partial(spoil_decoding, faulty_decoders.CRASH_ON_DECODING),
    "a page that hangs its decoder": partial(spoil_decoding, faulty_decoders.HANG_ON_DECODING),
    "a client that drops mid-upload": drop_connection,
}
