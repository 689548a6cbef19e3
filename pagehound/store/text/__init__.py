"""Pages' text: new pages in Redis, and the rest sealed into packs and segments."""
