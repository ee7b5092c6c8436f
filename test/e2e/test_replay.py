"""`wavegate rejects`: what was set aside can be seen, mended and sent again, once."""

import json
import shutil
import subprocess

import pytest

from support.feeds import numbered
from support.gateway import JOB, Counts
from support.local_files import append, as_lines, from_file, rows_in, to_file
from support.proxy import Request
from support.waiting import wait_until


def rejects(gateway, action, *flags, status=0):
    done = gateway.command("rejects", action, gateway.config, JOB, *flags)
    assert done.returncode == status
    return done.stderr if status else done.stdout


def listed(gateway):
    return [json.loads(line) for line in rejects(gateway, "list", "--json").splitlines()]


def mend(gateway, old, new):
    """As an editor does that writes a new file, and leaves out the last line's end."""
    file = gateway.state / JOB / "rejects.jsonl"
    text = file.read_text()
    assert old in text
    file.with_suffix(".new").write_text(text.replace(old, new).rstrip())
    file.with_suffix(".new").rename(file)


def run_on(gateway, data, outputs=None, source=None, **job):
    append(gateway.folder / "in", data)
    gateway.configure_job(source or from_file("in"), outputs or {"out": to_file("out")}, **job)
    assert gateway.run() == 0
    return gateway.folder / "out"


@pytest.mark.parametrize("options", [{}, {"overwrite": True}], ids=["plain", "overwrite"])
def test_mended_rows_are_replayed_once_and_the_job_goes_on(gateway, options):
    outputs = {"out": to_file("out", **options)}
    out = run_on(gateway, b'{"id":1}\nsecond\nfourth\n', outputs)
    mend(gateway, '"text":"second\\n"', '"row": {"id": 2}')

    assert rejects(gateway, "replay").startswith("1 replayed now, 0 before, 1 outstanding")
    assert rejects(gateway, "replay").startswith("0 replayed now, 1 before, 1 outstanding")
    run_on(gateway, b'{"id":3}\nfifth\n', outputs)
    assert gateway.counts() == {"out": Counts(delivered=1, rejected=1)}
    assert [reject["replayed"] for reject in listed(gateway)] == [True, False, False]

    mend(gateway, '"text":"fourth', '"text":"{\\"id\\":4}')
    assert rejects(gateway, "replay").startswith("1 replayed now, 1 before, 1 outstanding")
    assert rows_in(out) == numbered(1, 4)
    assert len(listed(gateway)) == 3


@pytest.mark.parametrize("path", ["in", "-"])
def test_a_mended_schema_lets_csv_through_under_its_own_header(gateway, path):
    data = b'Prices\nNote;ID\n"a;\nb";18446744073709551615\nc;1\n'
    append(gateway.folder / "in", data)
    for id_type, command in [("int8", ["run"]), ("uint64", ["rejects", "replay"])]:
        source = from_file(path, f"tuple<{id_type} id, rstring note>", format="csv")
        gateway.configure_job(source, {"out": to_file("out", overwrite=True)})
        operands = [gateway.config] if command == ["run"] else [gateway.config, JOB]
        assert gateway.command(*command, *operands, stdin=data).returncode == 0

    assert rows_in(gateway.folder / "out") == [{"id": 1, "note": "c"}, {"id": 2**64 - 1, "note": "a;\nb"}]


def test_a_decimal_mark_settles_a_number_that_was_ambiguous(gateway):
    source = from_file("in", "tuple<int64 id, float64 price>", format="csv")
    out = run_on(gateway, b"id;price\n1;1,234\n", source=source)
    gateway.configure_job({**source, "decimal_mark": ","}, {"out": to_file("out")})

    assert rejects(gateway, "replay").startswith("1 replayed now")
    assert rows_in(out) == [{"id": 1, "price": 1.234}]


def sharing(divisor):
    return to_file("out", derive={"rest": f"Mod(7, {divisor})"}, select=["id", "rest"], reject_file_path="own.jsonl")


def test_a_row_goes_only_to_the_outputs_that_still_lack_it(gateway):
    out = run_on(gateway, b'{"id":0}\nbad\n', {"all": to_file("all"), "out": sharing("id")})
    mend(gateway, '"text":"bad', '"text":"{\\"id\\":-1}')

    gateway.configure_job(from_file("in"), {"all": to_file("all"), "out": sharing("id + 1")})
    rejects(gateway, "replay")
    assert rows_in(out) == [{"id": 0, "rest": 0}]
    assert [[refusal["output"] for refusal in reject["refusals"]] for reject in listed(gateway)] == [["out"], []]

    gateway.configure_job(from_file("in"), {"all": to_file("all"), "out": sharing("id + 5")})
    rejects(gateway, "replay")
    assert rows_in(out) == [{"id": 0, "rest": 0}, {"id": -1, "rest": 3}]
    assert rows_in(gateway.folder / "all") == [{"id": 0}, {"id": -1}]


def test_a_replay_for_an_otherwise_output_still_heeds_the_constraints_before_it(gateway):
    outputs = {"large": to_file("large", constraint="id > 9"), "out": {**sharing("id"), "otherwise": True}}
    out = run_on(gateway, as_lines([{"id": 0}, {"id": 0}]), outputs)
    own = gateway.folder / "own.jsonl"
    own.write_text(own.read_text().replace('{"id":0}', '{"id":10}', 1).replace('{"id":0}', '{"id":2}'))

    rejects(gateway, "replay")

    assert (rows_in(out), rows_in(gateway.folder / "large")) == ([{"id": 2, "rest": 1}], [])


@pytest.mark.parametrize("moment", ["stall_before", "stall_after"])
def test_a_replay_that_is_killed_is_finished_by_the_next_whatever_came_between(gateway, kafka, proxy, moment):
    topic = kafka.topic()
    outputs = {"topic": topic.options(brokers=proxy.address), "out": to_file("out")}
    out = run_on(gateway, b'{"id":1}\nsecond\nthird\n', outputs)
    mend(gateway, '"text":"second\\n"', '"row":{"id":2}')
    commit = getattr(proxy, moment)(Request.END_TXN)
    with subprocess.Popen([gateway.binary, "rejects", "replay", gateway.config, JOB]) as replay:
        commit.wait()
        replay.kill()
    proxy.cut()
    proxy.resume()

    run_on(gateway, b'{"id":4}\n', outputs)
    mend(gateway, '"text":"third\\n"', '"row":{"id":3}')
    assert rejects(gateway, "replay").startswith("2 replayed now, 0 before, 0 outstanding")

    for rows in (topic.wait_for_rows(4), rows_in(out)):
        assert sorted(row["id"] for row in rows) == [1, 2, 3, 4]


def test_part_of_a_record_is_not_replayed_as_if_it_were_whole(gateway):
    source = from_file("in", "tuple<rstring line>", format="line", max_tuple_size=5)
    out = run_on(gateway, b"too long\n", source=source)

    assert rejects(gateway, "replay").startswith("0 replayed now")
    assert 'mend it, and remove "inexact"' in rejects(gateway, "list")
    mend(gateway, '"inexact":true,"text":"too l"', '"text":"short"')
    rejects(gateway, "replay")
    assert rows_in(out) == [{"line": "short"}]


def test_the_list_sums_up_by_reason(gateway):
    run_on(gateway, b'{"id":"a"}\n{"id":  "bc"}\n{}\n\x1b[2J\n')

    text = rejects(gateway, "list")

    assert f"rejected: file {gateway.folder}/in, line 2, offset 11\n" in text
    assert "\x1b" not in text
    summary = text.split("4 outstanding, 0 replayed\n")[1].splitlines()
    assert [line.split()[0] for line in summary] == ["2", "1", "1"]
    assert "column id: expected a whole number" in summary[0]


def test_a_line_that_an_edit_has_broken_is_named_and_nothing_is_replayed(gateway):
    out = run_on(gateway, b"first\nsecond\n")
    mend(gateway, '"text":"first\\n"', '"row":{"id":1}')
    mend(gateway, '"text":"second\\n"', '"text":"{"id":2}"')

    assert "rejects.jsonl:2: a reject is one JSON object on one line" in rejects(gateway, "replay", status=1)
    assert rows_in(out) == []


def test_a_running_job_can_be_listed_but_not_replayed(gateway, feed):
    gateway.configure_job(feed.options(), {"out": sharing("id")})
    gateway.start()
    feed.send(numbered(0, 0))

    wait_until(lambda: listed(gateway), "the reject")
    assert "cannot replay" in rejects(gateway, "replay", status=1)
    assert gateway.stop() == 0
    gateway.configure_job(feed.options(), {"out": sharing("4")})
    rejects(gateway, "replay")
    assert rows_in(gateway.folder / "out") == [{"id": 0, "rest": 3}]


def test_no_replay_comes_before_the_commit_that_may_overwrite_it(gateway):
    append(gateway.folder / "in", b"bad\n")
    gateway.configure_job(from_file("in"), {"out": to_file("out")}, abort_after_rejects=1)
    assert gateway.run() == 65

    assert "has yet to commit its first rows" in rejects(gateway, "replay", status=1)


def test_rotation_keeps_each_reject_once_through_crashes(gateway, kafka, proxy):
    """Each kill comes after the reject is written and before its commit, so the next run meets the row again."""
    topic = kafka.topic()
    gateway.configure_job(from_file("in"), {"out": topic.options(brokers=proxy.address)}, reject_file_max_size=1)
    for number in range(1, 4):
        append(gateway.folder / "in", b'{"id":%d}\n{"id":"%d"}\n' % (number, -number))
        commit = proxy.stall_before(Request.END_TXN)
        gateway.start()
        commit.wait()
        gateway.kill()
        proxy.cut()
        proxy.resume()
        assert gateway.run() == 0

    files = sorted((gateway.state / JOB).glob("rejects.jsonl*"))
    assert [[reject["position"]["line"] for reject in rows_in(file)] for file in files] == [[6], [2], [4]]
    assert [reject["position"]["line"] for reject in listed(gateway)] == [2, 4, 6]

    shutil.copy(files[1], files[1].with_name("rejects.jsonl.bak"))
    gateway.configure_job(from_file("in", "tuple<rstring id>"), {"out": topic.options()})
    assert rejects(gateway, "replay").startswith("3 replayed now")
    assert [row["id"] for row in topic.wait_for_rows(6)] == [1, 2, 3, "-1", "-2", "-3"]


def test_an_edit_in_place_does_not_hide_a_reject_from_recovery(gateway):
    run_on(gateway, b'{"id":1}\nfirst\n')
    waves = {"mark_end_of_wave": "end_of_input", "abort_after_rejects": 2}
    append(gateway.folder / "in", b'second\nthird\n{"id":2}\n')
    gateway.configure_job(from_file("in"), {"out": to_file("out")}, **waves)
    assert gateway.run() == 65
    file = gateway.state / JOB / "rejects.jsonl"
    file.write_text(file.read_text().replace('"text":"first', '"text":"1'))

    assert gateway.command("resume", gateway.config, JOB).returncode == 0
    assert gateway.run() == 0
    assert [reject["text"] for reject in gateway.rejects()] == ["1\n", "second\n", "third\n"]


def test_two_jobs_cannot_share_a_reject_file(gateway):
    first = {"source": from_file("in"), "reject_file_path": "bad.jsonl", "outputs": {"out": to_file("a")}}
    second = {"source": from_file("in"), "outputs": {"out": to_file("b", reject_file_path="./bad.jsonl")}}
    gateway.configure({"jobs": {"first": first, "second": second}})

    done = gateway.command("check", gateway.config)

    assert (done.returncode, "job first writes its rejects to" in done.stderr) == (78, True)
