"""Exit with 0 if this container's front end is ready."""

import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

from app.exposure import local_url
from pagehound.settings import load_settings

connection = HTTPConnection(urlsplit(local_url(load_settings())).netloc, timeout=4)
connection.request("GET", "/readyz")
sys.exit(connection.getresponse().status != 200)
