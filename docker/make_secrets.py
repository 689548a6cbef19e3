"""Write an API key and a Redis password into PAGEHOUND_SECRETS_DIR, unless they are there.

The one argument is Redis's host and port.
"""

import os
import secrets
import sys
from pathlib import Path

folder = Path(os.environ["PAGEHOUND_SECRETS_DIR"])


def write(name: str, text: str) -> None:
    partial = folder / f"{name}.partial"
    with partial.open("w") as file:
        print(text, file=file, flush=True)
        os.fsync(file.fileno())
    partial.replace(folder / name)


def secret(name: str) -> str:
    if not (folder / name).exists():
        write(name, secrets.token_hex(32))
    return (folder / name).read_text().strip()


os.umask(0o077)
secret("PAGEHOUND_API_KEY")
password = secret("redis-password")
write("redis.conf", f"requirepass {password}")
write("PAGEHOUND_REDIS_URL", f"redis://:{password}@{sys.argv[1]}")
print(f"To see the API key: docker compose exec api cat {folder}/PAGEHOUND_API_KEY")
