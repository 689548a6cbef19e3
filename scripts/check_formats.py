"""Send a file of each format to a running Pagehound, and fail unless a search finds every one.

Run it with the Python of the installation: python check_formats.py URL [FORMAT THAT MUST EXIST...]
"""

import os
import sys
import time
from contextlib import suppress

import httpx

from pagehound.imaging.specimens import WORD, specimens

COLLECTION = "/v1/collections/formats"
START_SECONDS = 600


def wait_until_ready(client: httpx.Client) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/readyz").is_success:
                return
        time.sleep(0.2)
    sys.exit(f"The service was not ready after {START_SECONDS} seconds.")


def formats_found(client: httpx.Client, files: dict[str, bytes]) -> set[str]:
    client.put(COLLECTION).raise_for_status()
    names = {}
    for name, content in files.items():
        answer = client.post(f"{COLLECTION}/documents?wait=true", files={"file": (name, content)})
        if answer.is_success and answer.json()["documents"][0]["status"] == "ready":
            names[answer.json()["documents"][0]["id"]] = name
        else:
            print(f"{name}: {answer.text}", file=sys.stderr)
    answer = client.get(f"{COLLECTION}/search", params={"q": WORD, "limit": 100})
    found = {hit["document_id"] for hit in answer.raise_for_status().json()["hits"]}
    return {name for document_id, name in names.items() if document_id in found}


def main(url: str, *required: str) -> None:
    key = os.environ.get("PAGEHOUND_API_KEY")
    headers = {"authorization": f"Bearer {key}"} if key else {}
    files = specimens()
    with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as client:
        wait_until_ready(client)
        for page in ("/", "/docs"):
            client.get(page).raise_for_status()
        if missing := {*files, *required} - formats_found(client, files):
            sys.exit(f"Not found by a search: {', '.join(sorted(missing))}.")
    print(f"A search finds each of {len(files)} files: {', '.join(files)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
