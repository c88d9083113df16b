"""A server that bills every request that it accepts, whether or not the client waits for the answer."""

from dataclasses import replace

from tests.support.answers import Answer, default_reply, input_tokens


class Bill:
    """`length(number)` gives the tokens that the model wants to write for each request, from number 0."""

    def __init__(self, endpoint, price, length=lambda number: 50, answer=Answer()):  # noqa: B008
        self.price, self.length, self.answer = price, length, answer
        self.total, self.requests, self.cut = 0.0, 0, 0
        endpoint.reply = self.reply

    def reply(self, body):
        wanted, read = self.length(self.requests), input_tokens(body)
        caps = (body.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"))
        written = min([wanted, *filter(None, caps)])
        self.requests += 1
        self.cut += written < wanted
        self.total += (read * self.price[0] + written * self.price[1]) / 1e6
        return replace(
            self.answer,
            text=default_reply(body),
            finish_reason="length" if written < wanted else None,
            usage={"prompt_tokens": read, "completion_tokens": written},
        )
