"""The front end: HTTP routers, the console and the command line."""
