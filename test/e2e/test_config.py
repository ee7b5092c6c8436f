"""The configuration file, through `wavegate check`."""

import pytest

from support.gateway import ROOT
from support.local_files import from_file, to_file

GOOD = """\
jobs:
  trades:
    source:
      type: streams
      host: 127.0.0.1
      port: 7001
      schema: tuple<int64 id, rstring symbol>
    outputs:
      topic:
        type: kafka
        brokers: 127.0.0.1:9092
        topic: trades
"""
SOURCE, JOB, OUTPUT = "      ", "    ", "        "
SECRET = "hunter2-marker"


def adding(indent, *lines):
    """GOOD with more lines in one section: from line 8 in the source or the job, and from 13 in the output."""
    more = "".join(f"{indent}{line}\n" for line in lines)
    return GOOD + more if indent == OUTPUT else GOOD.replace("    outputs:\n", f"{more}    outputs:\n")


@pytest.fixture
def accepted(gateway):
    def check(text):
        gateway.config.write_bytes(text if isinstance(text, bytes) else text.encode())
        done = gateway.command("check", gateway.config)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return check


@pytest.fixture
def refused(gateway):
    """Returns the error from its line number on."""

    def check(text):
        gateway.config.write_bytes(text if isinstance(text, bytes) else text.encode())
        done = gateway.command("check", gateway.config)
        assert (done.returncode, done.stdout) == (78, "")
        return done.stderr.partition(str(gateway.config))[2].lstrip(": ").rstrip()

    return check


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (GOOD.replace("port:", "prot:"), "6: prot: unknown key in the source; did you mean port?"),
        (GOOD.replace("outputs:", "Output:"), "8: Output: unknown key in job trades; did you mean outputs?"),
        (adding(OUTPUT, "zzz: 1"), "13: zzz: unknown key in output topic; the nearest is "),
        (adding(SOURCE, "max_delay: 1"), "8: max_delay: unknown key in the source; it belongs to job trades"),
        (adding(SOURCE, "port: 7002"), "8: port: already set on line 6"),
        (GOOD + GOOD.removeprefix("jobs:\n"), "13: trades: already set on line 2"),
        (GOOD.replace("type: streams", "type: stream"), "4: type: expected streams, kafka"),
        (GOOD.replace("      type: streams\n", ""), "3: type: missing from the source"),
        (GOOD.replace("        topic: trades\n", ""), "9: topic: missing from output topic"),
        (GOOD.replace("      topic:\n", ""), "9: type: expected each output's name here"),
        (
            GOOD.replace("  trades:", "  - trades:").replace("\n    ", "\n      "),
            "1: jobs: expected a mapping, found a",
        ),
        (GOOD.replace("7001", "65536"), '6: port: expected a whole number from 1 to 65535, found "65536"'),
        (GOOD.replace("7001", "[7001]"), "6: port: expected a whole number from 1 to 65535, found a list"),
        (GOOD.replace("7001", ""), "6: port: expected a whole number from 1 to 65535, found nothing"),
        (GOOD.replace("int64", "int65"), "7: schema: "),
        (GOOD.replace("trades\n", '"a\\0b"\n'), "12: a value cannot hold a NUL"),
        (GOOD.replace("7001", "7001 # é").encode("latin-1"), "6: not valid YAML: "),
        (adding(SOURCE, "reconnect: maybe"), '8: reconnect: expected true or false, found "maybe"'),
        (
            adding(JOB, "mark_end_of_wave: yes"),
            "8: mark_end_of_wave: expected no, record_count, window_punctuations or",
        ),
        (adding(OUTPUT, "key: nonesuch"), "9: output topic: key: there is no column nonesuch"),
        (adding(OUTPUT, "properties:", "  linger.ms: 5", "  acks: 0"), "15: properties.acks: cannot be set"),
        (adding(OUTPUT, "properties:", "  linger.ms: [5]"), "14: properties: expected a single value"),
        (GOOD + "---\n" + GOOD, "13: a second YAML document"),
        ("# nothing\n", "1: the file is empty"),
        ("jobs: {}", "1: jobs: expected at least one"),
        ("- jobs", "1: expected a mapping with the key jobs, found a list"),
    ],
    ids=lambda value: value[:50] if value[:1].isdigit() else "",
)
def test_a_mistake_is_named_with_its_line(refused, text, error):
    assert refused(text).startswith(error)


@pytest.mark.parametrize(
    ("text", "slip"),
    [
        (GOOD.replace("      port", "\tport").replace("jobs:", "jobs: # Zürich"), "line 6 has a tab"),
        (GOOD.replace("type: streams", "type:\xa0streams"), "line 4 has a no-break space"),
        (f"```yaml\n{GOOD}```\n", "line 1 has a Markdown fence"),
    ],
    ids=["tab", "no-break space", "fence"],
)
def test_a_slip_in_copying_is_named(refused, text, slip):
    assert slip in refused(text)


@pytest.mark.parametrize(
    ("option", "least", "too_little"),
    [
        ("retry_interval", ["1", "1s", "1000ms", "1.0 S", "0.05m", "1h", "1d"], ["999ms", "0.999", "0.01m", "0"]),
        ("journal_max_size", ["1048576", "1MiB", "1024 kib", "0.5GiB", "1049kB"], ["1048575", "1MB", "1023KiB"]),
    ],
)
def test_units_are_exact_at_a_bound(accepted, refused, option, least, too_little):
    for value in least:
        accepted(adding(SOURCE, f"{option}: {value}"))
    for value in too_little:
        assert "of at least 1" in refused(adding(SOURCE, f"{option}: {value}"))


@pytest.mark.parametrize(
    "line",
    [
        *(f"max_delay: {value}" for value in ("-1", "1.5ms", "1,5", "1e3", "5 parsecs", "ms", "1.", "9" * 30, "1m30s")),
        *(f"record_count: {value}" for value in ("-1", "1000000000", "1.0", "0x10", "1,000", 2**64 + 5, "''")),
    ],
)
def test_a_number_is_never_guessed(refused, line):
    assert refused(adding(JOB, line)).startswith(f"8: {line.partition(':')[0]}: expected a ")


def test_words_ignore_letter_case(accepted, refused):
    accepted(adding(JOB, "mark_end_of_wave: Window_Punctuations", "restart_after: NEVER").replace("kafka", "Kafka"))
    text = adding(JOB, "mark_end_of_wave: window_punctuations").replace("7001", "7001\n      punctuations: WORD")
    for word in ("true", "Yes", "ON"):
        accepted(text.replace("WORD", word))
    for word in ("False", "no", "off"):
        assert "could never end" in refused(text.replace("WORD", word))


def test_an_address_needs_a_host_and_a_port(accepted, refused):
    text = GOOD.replace("      host: 127.0.0.1\n", "").replace("port: 7001", "listen: 'ADDRESS'")
    for address in ("127.0.0.1:7001", "[::1]:7001", "localhost:65535"):
        accepted(text.replace("ADDRESS", address))
    for address in ("7001", ":7001", "::1:7001", "localhost:0", "localhost:65536", "tcp://localhost:1"):
        assert refused(text.replace("ADDRESS", address)).startswith("5: listen: expected HOST:PORT")


def test_a_group_may_be_a_single_value(accepted, refused):
    text = GOOD + "      back: {type: streams, host: 127.0.0.1, port: 7002, null_values: VALUE}\n"
    accepted(text.replace("VALUE", "reject"))
    accepted(text.replace("VALUE", "{integer: -1}"))
    assert refused(text.replace("VALUE", "refuse")).startswith("13: null_values: expected ")
    assert refused(text.replace("VALUE", "{intger: 1}")).startswith("13: null_values.intger: unknown key")


@pytest.mark.parametrize("name", ["..", ".lock", "a/b", "-x", "a b", "é", "x" * 65, ""])
def test_a_name_must_be_safe_for_a_folder(refused, name):
    assert "a name has 1 to 64" in refused(GOOD.replace("  trades:", f"  '{name}':"))
    assert "a name has 1 to 64" in refused(GOOD.replace("topic:\n", f"'{name}':\n"))


@pytest.mark.parametrize(
    ("source", "mark"),
    [
        ({"type": "kafka", "brokers": "127.0.0.1:9092", "topic": "in"}, "end_of_input"),
        ({"type": "kafka", "brokers": "127.0.0.1:9092", "topic": "in"}, "record_count"),
        ({"type": "streams", "listen": "127.0.0.1:7001", "finish_on_final": False}, "end_of_input"),
        ({"type": "streams", "listen": "127.0.0.1:7001", "finish_on_final": False}, "record_count"),
        ({"type": "streams", "listen": "127.0.0.1:7001", "punctuations": False}, "record_count"),
        ({"type": "streams", "listen": "127.0.0.1:7001", "punctuations": False}, "window_punctuations"),
    ],
)
def test_a_wave_that_could_never_end_is_refused(gateway, source, mark):
    source = {**source, "schema": "tuple<int64 id>"}
    outputs = {"out": {"type": "kafka", "brokers": "127.0.0.1:9092", "topic": "out"}}
    gateway.configure_job(source, outputs, mark_end_of_wave=mark)
    assert gateway.command("check", gateway.config).returncode == 78
    gateway.configure_job(source, outputs, mark_end_of_wave=mark, max_delay="1m")
    assert gateway.command("check", gateway.config).returncode == 0


def test_a_record_count_without_its_mark_draws_a_warning(gateway):
    gateway.configure(adding(JOB, "record_count: 10"))
    done = gateway.command("check", gateway.config)
    assert done.returncode == 0
    assert ":8: record_count: has no effect" in done.stderr


@pytest.mark.parametrize(("more", "warnings"), [({}, 2), ({"format": "json"}, 0)])
def test_a_file_name_that_suggests_another_format_than_the_default_draws_a_warning(gateway, more, warnings):
    outputs = {"csv": to_file("out.CSV.gz", **more), "json": to_file("from.csv/out.csv.json")}
    gateway.configure_job(from_file("*.csv", **more), outputs)
    done = gateway.command("check", gateway.config)
    assert done.returncode == 0
    assert done.stderr.count("set format: csv") == warnings


def test_values_come_from_the_environment_and_from_files(gateway, accepted, refused):
    gateway.environment |= {"FIRST": "eu", "NESTED": "${env:FIRST}"}
    (gateway.folder / "name.txt").write_bytes(b"orders\r\n")
    assert "eu.orders\n" in accepted(GOOD.replace("topic: trades", "topic: ${env:FIRST}.${file:name.txt}"))
    assert "/${env:FIRST}/${env:FIRST}/${X}$$\n" in accepted("state_dir: /${env:NESTED}/$${env:FIRST}/${X}$$\n" + GOOD)
    assert refused(GOOD.replace("7001", "${env:UNSET}")) == "6: port: the environment variable UNSET is not set"
    assert refused(GOOD.replace("7001", "${file:absent}")).startswith(f"6: port: cannot read {gateway.folder}/absent")
    assert "no closing }" in refused(GOOD.replace("7001", "${env:FIRST"))


@pytest.mark.parametrize(
    "text",
    [
        GOOD.replace("7001", "${env:SECRET}"),
        adding(OUTPUT, f"properties: {SECRET}"),
        *(
            adding(OUTPUT, "properties:", f"  {line}")
            for line in (
                f"linger.ms: {SECRET}",
                f"sasl.password: *{SECRET}",
                f"sasl.password: !{SECRET}",
                f"sasl.password: [{SECRET}]",
                f'sasl.password: "{SECRET}',
                f"sasl.password:{SECRET}",
            )
        ),
        adding(OUTPUT, f"properties: {{sasl.password:{SECRET}}}"),
        GOOD + f"      other: {{type: kafka, password:{SECRET}}}\n",
    ],
    ids=range(10),
)
def test_an_error_never_shows_a_secret(gateway, refused, text):
    gateway.environment["SECRET"] = SECRET
    error = refused(text)
    assert error
    assert SECRET not in error


def test_the_state_folder_is_found_from_the_file_not_the_working_folder(gateway):
    def state_folder(text):
        (gateway.folder / "etc/job.yaml").write_text(text)
        return gateway.command("check", "etc/job.yaml").stdout.partition("state folder: ")[2].splitlines()[0]

    (gateway.folder / "etc").mkdir()
    assert state_folder(GOOD) == f"{gateway.folder}/etc/wavegate-state"
    gateway.environment["STATE_DIRECTORY"] = "/var/lib/first:/var/lib/second"
    assert state_folder(GOOD) == "/var/lib/first"
    assert state_folder("state_dir: ./mine\n" + GOOD) == f"{gateway.folder}/etc/mine"
    assert [file.name for file in (gateway.folder / "etc").iterdir()] == ["job.yaml"]


def test_anchors_and_merge_keys_share_options(accepted):
    text = GOOD.replace("topic:\n", "topic: &kafka\n") + (
        "      own_key_wins: {topic: second, <<: *kafka}\n"
        "      first_donor_wins: {<<: [{topic: third}, *kafka]}\n"
        "      same: *kafka\n"
    )
    targets = [line.split()[-1] for line in accepted(text).splitlines() if line.startswith("  output")]
    assert targets == ["trades", "second", "third", "trades"]


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n").encode(),
        f"---\n{GOOD}...\n".encode(),
        f"{GOOD}---\n".encode(),
        GOOD.rstrip().encode(),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "document markers", "empty last document", "no last line end"],
)
def test_the_file_may_be_saved_in_any_usual_way(accepted, saved):
    assert accepted(saved) == accepted(GOOD)


def test_input_past_a_limit_is_refused(gateway, refused):
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
    assert "over the limit of 32 MiB" in refused(laughs)
    assert "no finished anchor" in refused("jobs: &jobs {a: *jobs}")
    assert "deeper than the limit of 32" in refused("jobs: " + "[" * 1_000_000)
    assert "larger than the limit of 4 MiB" in refused(GOOD + "#" * (4 << 20))
    assert "larger than the limit of 4 MiB" in refused(GOOD.replace("7001", "${file:/dev/zero}"))
    (gateway.folder / "large").write_text("x" * (4 << 20))
    assert "more than the limit of 32 MiB" in refused(GOOD.replace("7001", "${file:large}" * 1000))
    assert "unknown key" in refused("".join(f"k{number}: 1\n" for number in range(200_000)))


def test_the_reference_page_is_current(gateway):
    assert gateway.command("options").stdout == (ROOT / "docs/options.md").read_text(), "run `make docs`"


def test_every_option_is_explained(gateway):
    rows = [line for line in gateway.command("options").stdout.splitlines() if line.startswith("| `")]
    assert len(rows) > 40
    assert [row for row in rows if not row.endswith(". |")] == []
