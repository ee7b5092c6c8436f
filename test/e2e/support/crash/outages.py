"""Harm at any end that is reached through a proxy."""

from support.crash.checker import Checker, Fault
from support.proxy import Proxy


def silences_and_reloads(proxy: Proxy) -> list[Fault]:
    def end_silence(checker: Checker) -> None:
        """The peer was only slow, or is found to be gone."""
        checker.feed_for(checker.chance.uniform(0.1, 0.5))
        if checker.chance.random() < 0.5:
            proxy.cut()
        proxy.resume()

    def silence_a_peer(checker: Checker) -> None:
        proxy.stall()
        end_silence(checker)

    def reload_during_a_silence(checker: Checker) -> None:
        """Some last until the reload gives the output up."""
        proxy.stall()
        checker.feed_for(0.2)
        checker.reload()
        checker.feed_for(checker.chance.choice([0, 1.2]))
        end_silence(checker)

    def reload_during_an_outage(checker: Checker) -> None:
        with proxy.outage():
            checker.feed_for(checker.chance.uniform(0, 0.3))
            checker.reload()
            checker.feed_for(checker.chance.uniform(0, 0.3))

    return [silence_a_peer, reload_during_a_silence, reload_during_an_outage]
