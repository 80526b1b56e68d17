"""A webhook that keeps what it is told."""

import json

from tests.fakes.server import Fake, as_json

SECRET = "T000-secret-token"


class Webhook(Fake):
    def respond(self, request):
        return as_json({})

    def calls(self):
        return [json.loads(request.body) for request in self.requests]
