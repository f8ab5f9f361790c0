from contextlib import ExitStack

from ramanlive.service.ports import reserved_address
from ramanlive.settings import BusSettings


def test_ports_that_are_chosen_but_not_yet_bound_are_not_chosen_again():
    # Left to chance, some two of 200 would be the same in all but one try of 800.
    with ExitStack() as stack:
        ports = [stack.enter_context(reserved_address(BusSettings())).port for _ in range(200)]
    assert len(set(ports)) == len(ports)
