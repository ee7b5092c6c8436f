"""Jobs share a process, and nothing else."""

from support.feeds import NUMBERED, numbered

SCHEMA = "tuple<rstring text>"
BUFFER_SIZES = (512, 1024, 4096, 8192, 16384, 32768, 65536, 96 * 1024, 131072, 262144)
LENGTHS = [*range(301), *(size + offset for size in BUFFER_SIZES for offset in range(-3, 3))]


def test_strings_of_every_length_come_back_exactly_beside_another_job(gateway, kafka, tcp_sink, tcp_source):
    edges = [{"text": "a" * length + end} for length in LENGTHS for end in ("", "é", "\U0001f600", '"', "\\")]
    markers = [{"text": "MARKER" * (length % 400)} for length in range(len(edges))]
    routes = [(rows, tcp_sink(SCHEMA), kafka.topic(), tcp_source(SCHEMA)) for rows in (edges, markers)]
    jobs = {}
    for number, (_, sender, topic, receiver) in enumerate(routes):
        jobs[f"there{number}"] = {"source": sender.options(data_receive_timeout=0), "outputs": {"out": topic.options()}}
        jobs[f"back{number}"] = {"source": topic.options(schema=SCHEMA), "outputs": {"out": receiver.options()}}
    gateway.configure({"jobs": jobs})
    gateway.start()

    for first in range(0, len(edges), 10):
        for rows, sender, _, _ in routes:
            sender.send(rows[first : first + 10])

    for rows, sender, topic, receiver in routes:
        sender.finish()
        assert topic.wait_for_rows(len(rows)) == rows
        assert receiver.wait_for_rows(len(rows)) == rows
    assert gateway.stop() == 0


def test_a_stalled_job_does_not_hold_up_another(gateway, kafka, proxy):
    source, stalled, healthy = kafka.topic(), kafka.topic(), kafka.topic()
    outputs = {"stalled": stalled.options(brokers=proxy.address), "healthy": healthy.options()}
    jobs = {name: {"source": source.options(schema=NUMBERED), "outputs": {"out": out}} for name, out in outputs.items()}
    gateway.configure({"jobs": jobs})
    gateway.start()
    source.produce([{"id": 1}])
    stalled.wait_for_rows(1)

    proxy.stall()
    for number in (2, 3):
        source.produce([{"id": number}])
        assert healthy.wait_for_rows(number) == numbered(1, number)
    proxy.resume()

    assert stalled.wait_for_rows(3) == numbered(1, 3)
