"""Kafka as an end of the job, each topic behind a proxy of its own so that outputs can be harmed one at a time."""

import random
from typing import Any

from services.kafka import Broker
from support import proxy as proxies
from support.crash.checker import Checker, End, Fault, Output, Source
from support.crash.verdict import SCHEMA, Commit, Row
from support.gateway import Gateway
from support.kafka import Topic, transactions
from support.proxy import KafkaProxy, Request

WINDOW_ROWS = 37


def broker_restart(broker: Broker) -> Fault:
    def restart_broker(checker: Checker) -> None:
        broker.kill()
        if checker.chance.random() < 0.5:
            checker.kill()
        broker.start()

    return restart_broker


def kill_at(proxy: proxies.Proxy, stall: proxies.Fault, checker: Checker) -> None:
    checker.feed_until(lambda: stall.struck, "a commit")
    checker.feed_for(checker.chance.uniform(0, 0.1))
    checker.kill()
    proxy.cut()
    proxy.resume()


class KafkaEnd(End):
    def __init__(self, topic: Topic, proxy: KafkaProxy) -> None:
        super().__init__()
        self.topic = topic
        self.proxy = proxy

    def options(self) -> dict[str, Any]:
        return self.topic.options(brokers=self.proxy.address)

    def faults(self) -> list[Fault]:
        return [self.refuse_connections]

    def refuse_connections(self, checker: Checker) -> None:
        with self.proxy.outage():
            checker.feed_for(checker.chance.uniform(0, 0.5))


class KafkaSource(KafkaEnd, Source):
    """Kafka can replay, so nothing is ever excused."""

    def options(self) -> dict[str, Any]:
        return {**super().options(), "schema": SCHEMA}

    def marking(self) -> dict[str, Any]:
        return {"mark_end_of_wave": "record_count", "record_count": WINDOW_ROWS}

    def ends_window(self, row_id: int, chance: random.Random) -> bool:
        return (row_id + 1) % WINDOW_ROWS == 0

    def send(self, rows: list[Row], gateway: Gateway) -> None:
        self.topic.produce(rows)
        self.stretches[0].rows += rows
        self.stretches[0].kept += len(rows)


class KafkaOutput(KafkaEnd, Output):
    def commits(self) -> list[Commit]:
        messages = self.topic.messages()
        marked = {message.row["id"] for message in messages if message.ends_wave}
        return [[{**row, "last": row["id"] in marked} for row in commit] for commit in transactions(messages)]

    def faults(self) -> list[Fault]:
        return [*super().faults(), self.kill_before_commit, self.kill_after_commit, self.drop_commit_reply]

    def kill_before_commit(self, checker: Checker) -> None:
        kill_at(self.proxy, self.proxy.stall_before(Request.END_TXN), checker)

    def kill_after_commit(self, checker: Checker) -> None:
        kill_at(self.proxy, self.proxy.stall_after(Request.END_TXN), checker)

    def drop_commit_reply(self, checker: Checker) -> None:
        drop = self.proxy.drop_reply(Request.END_TXN)
        checker.feed_until(lambda: drop.struck, "a commit")
