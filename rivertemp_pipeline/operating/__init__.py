"""Running unattended: what state a study is in, and the webhook."""
