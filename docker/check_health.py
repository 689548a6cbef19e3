"""Exit with 0 if this container's front end is ready."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ["PAGEHOUND_PORT"]), timeout=4)
connection.request("GET", "/readyz")
sys.exit(connection.getresponse().status != 200)
