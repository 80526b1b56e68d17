"""The static site: pages for the public, made from the feed, that need no server and ask for nothing."""
