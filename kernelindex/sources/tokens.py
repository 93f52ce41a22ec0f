"""The tokens that KernelIndex reads from the environment, and the addresses each may go to."""

import os
import re
from dataclasses import dataclass

from kernelindex.model.errors import InputError


@dataclass(frozen=True)
class Token:
    variable: str
    addresses: re.Pattern[str]

    @property
    def value(self) -> str:
        """Empty where it is not set."""
        value = os.environ.get(self.variable, "").strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{self.variable} holds characters that no token has. Set it again.")
        return value


GITHUB_TOKEN = Token(
    "GITHUB_TOKEN", re.compile(r"https://(?:api\.github|(?:raw|media)\.githubusercontent)\.com/")
)
# Not the Hub's web pages: what is read without a token is known to be public.
HF_TOKEN = Token(
    "HF_TOKEN",
    re.compile(
        r"https://(?:datasets-server\.huggingface\.co/|huggingface\.co/(?:api|[^?]+/resolve)/)"
    ),
)


def token_for(url: str) -> Token | None:
    return next((token for token in (GITHUB_TOKEN, HF_TOKEN) if token.addresses.match(url)), None)
