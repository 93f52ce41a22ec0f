"""An address as plans, results and drafted recipes name it."""

import re

from kernelindex.sources.urls import hide_credentials


def shown_address(address: str) -> str:
    """Without user, query and fragment, any of which can hold a token. A path stays as it is."""
    if "://" not in address:
        return address
    return re.split(r"[?#]", hide_credentials(address))[0]
